package main

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/bench/worker"
)

const (
	setLabel     = "applyset.kubernetes.io/part-of"
	idAnnotation = "argocd.argoproj.io/tracking-id"
)

// compare times the diff of an object that Syncline has synced, with the marks that the engine would pass.
func compare(job worker.Job, report *worker.Report) error {
	in := diff.Input{Desired: &unstructured.Unstructured{}, Live: &unstructured.Unstructured{}, Manager: "syncline"}
	if err := worker.ReadPair(job, in.Desired, in.Live); err != nil {
		return err
	}
	in.Marks = diff.Marks{
		Labels:      map[string]string{setLabel: in.Live.GetLabels()[setLabel]},
		Annotations: map[string]string{idAnnotation: in.Live.GetAnnotations()[idAnnotation]},
	}
	strategy := diff.ThreeWay
	if job.ServerSide {
		strategy, in.Marks.Digests = diff.ServerSide, diff.DigestsAnnotation
	}
	return worker.Repeat(job, report, func() (bool, error) {
		merge, err := strategy(in)
		if err != nil {
			return false, err
		}
		return merge.Result().Modified(), nil
	})
}
