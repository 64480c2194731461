package clustertest

import (
	"bytes"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

func describeChecks() []check {
	return []check{{"a CRD's schema is published, and again when it changes", publishedSchema}, {"the version is a release", serverVersion}}
}

func serverVersion(s *scene) {
	versioner, ok := s.cluster.(cluster.Versioner)
	if !ok {
		s.Skip("the cluster is no Versioner")
	}
	info, err := versioner.Version(s.Context(), cluster.VersionRequest{})
	s.skipIfUnsupported(err)
	s.succeeds(err)
	s.equal("gitVersion begins with the major version", strings.HasPrefix(info.GitVersion, "v"+info.Major+"."), true)
}

func publishedSchema(s *scene) {
	describer, ok := s.cluster.(cluster.Describer)
	if !ok {
		s.Skip("the cluster is no Describer")
	}
	request := cluster.DescribeRequest{GroupVersion: schema.GroupVersion{Group: s.group(), Version: "v1"}}
	_, err := describer.Describe(s.Context(), request)
	s.skipIfUnsupported(err)
	s.refused("describing a group that is not served", err, metav1.StatusReasonNotFound)

	withField := func(name string) (description cluster.Description) {
		s.eventually("the schema has "+name, func() bool {
			description, err = describer.Describe(s.Context(), request)
			return err == nil && bytes.Contains(description.OpenAPI, []byte(`"`+name+`"`))
		})
		return description
	}
	s.defineWidgets()
	first := withField("parts")
	s.equal("the document is JSON", json.Valid(first.OpenAPI), true)

	s.must(s.patch(s.crd(), types.JSONPatchType,
		`[{"op": "add", "path": "/spec/versions/1/schema/openAPIV3Schema/properties/spec/properties/flavour", "value": {"type": "string"}}]`))
	s.equal("the ID follows the content", withField("flavour").ID != first.ID, true)
}
