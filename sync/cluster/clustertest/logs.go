package clustertest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

func logChecks() []check {
	return []check{{"a log needs its pod and container, and is empty without a node", logOfUnscheduledPod}}
}

func logOfUnscheduledPod(s *scene) {
	reader, ok := s.cluster.(cluster.LogReader)
	if !ok {
		s.Skip("the cluster is no LogReader")
	}
	req := cluster.LogRequest{Namespace: s.namespace, Pod: "idle", Container: "main", TailLines: 5, LimitBytes: 100}
	_, err := reader.ReadLog(s.Context(), req)
	s.skipIfUnsupported(err)
	s.refused("the log of a missing pod", err, metav1.StatusReasonNotFound)

	s.create(manifest(schema.GroupVersionKind{Version: "v1", Kind: "ServiceAccount"}, s.namespace, "idle", "{}"))
	s.create(manifest(schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, s.namespace, "idle",
		"spec: {serviceAccountName: idle, schedulerName: clustertest, containers: [{name: main, image: idle}]}"))
	text, err := reader.ReadLog(s.Context(), req)
	s.succeeds(err)
	s.equal("the log", text, "")
	req.Container = "other"
	s.refused("the log of a missing container", errorOf(reader.ReadLog(s.Context(), req)), metav1.StatusReasonBadRequest)
}
