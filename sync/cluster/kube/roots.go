package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// readRoots does what readGroups does, but asks for /api and /apis at once, where client-go asks for one after the other.
func (d discoverer) readRoots(ctx context.Context, into *listing) error {
	var core, named listing
	var coreErr error
	var requests sync.WaitGroup
	requests.Go(func() { coreErr = d.readRoot(ctx, "/api", &core) })
	err := d.readRoot(ctx, "/apis", &named)
	requests.Wait()
	if apierrors.IsNotFound(coreErr) { // an aggregated API server has no core group
		coreErr = nil
	}
	into.add(core)
	into.add(named)
	return cmp.Or(coreErr, err)
}

func (d discoverer) readRoot(ctx context.Context, path string, into *listing) error {
	var contentType string
	var body []byte
	err := d.request(ctx, func(ctx context.Context) (err error) {
		body, err = d.roots.Get().AbsPath(path).SetHeader("Accept", discovery.AcceptV2+","+discovery.AcceptV1).Do(ctx).ContentType(&contentType).Raw()
		return err
	})
	if err != nil {
		return err
	}
	if aggregated, _ := discovery.ContentTypeIsGVK(contentType, apidiscoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList")); aggregated {
		err = into.decodeAggregated(body)
	} else {
		err = into.decodeNames(body)
	}
	if err != nil {
		return fmt.Errorf("reading the answer for %s: %w", path, err)
	}
	return nil
}

func (l *listing) decodeAggregated(body []byte) error {
	var document apidiscoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(body, &document); err != nil {
		return err
	}
	var groups *metav1.APIGroupList
	groups, l.resources, l.failed = discovery.SplitGroupsAndResources(document)
	l.groups = groups.Groups
	return nil
}

// decodeNames reads the older format, which has only the core group's versions, or only the other groups.
func (l *listing) decodeNames(body []byte) error {
	var document struct {
		Versions []string          `json:"versions"`
		Groups   []metav1.APIGroup `json:"groups"`
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return err
	}
	var core metav1.APIGroup
	for _, version := range document.Versions {
		core.Versions = append(core.Versions, metav1.GroupVersionForDiscovery{GroupVersion: version, Version: version})
	}
	document.Groups = append(document.Groups, core)
	l.groups = document.Groups
	return nil
}
