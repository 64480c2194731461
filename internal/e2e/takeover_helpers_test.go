package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync"
)

const takeoverLabel = "app.kubernetes.io/instance"

// takeoverArgo is an Argo CD that manages one application.
type takeoverArgo struct {
	instance, installation string
	// byID and byLabel make up the tracking method.
	byID, byLabel bool
	serverSide    bool
}

// precede tells the application how this Argo CD knew it.
func (c takeoverArgo) precede(a *testApp) {
	a.config.App.ArgoCD = sync.ArgoCD{Instance: c.instance, InstallationID: c.installation}
	if c.byLabel {
		a.config.App.ArgoCD.TrackingLabel = takeoverLabel
	}
}

// lay marks the manifests and applies them with the real kubectl, under Argo CD's field manager.
func (c takeoverArgo) lay(a *testApp, manifests ...string) {
	a.t.Helper()
	var marked []string
	for _, manifest := range manifests {
		obj := &unstructured.Unstructured{}
		require.NoError(a.t, yaml.Unmarshal([]byte(manifest), obj))
		if obj.GetKind() != "CustomResourceDefinition" {
			c.mark(a, obj)
		}
		text, err := yaml.Marshal(obj)
		require.NoError(a.t, err)
		marked = append(marked, string(text))
	}
	a.kubectl(strings.Join(marked, "---\n"), "apply", "--filename=-", "--validate=false", "--field-manager=argocd-controller",
		fmt.Sprint("--server-side=", c.serverSide), fmt.Sprint("--force-conflicts=", c.serverSide))
}

func (c takeoverArgo) mark(a *testApp, obj *unstructured.Unstructured) {
	set := func(field, key, value string) {
		require.NoError(a.t, unstructured.SetNestedField(obj.Object, value, "metadata", field, key))
	}
	if gvk := obj.GroupVersionKind(); c.byID {
		set("annotations", coreTrackingID, fmt.Sprintf("%s:%s/%s:%s/%s", c.instance, gvk.Group, gvk.Kind, a.namespace, obj.GetName()))
	}
	if c.installation != "" {
		set("annotations", "argocd.argoproj.io/installation-id", c.installation)
	}
	if c.byLabel {
		set("labels", takeoverLabel, c.instance)
	}
}
