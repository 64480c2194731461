package fake

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

const logSubresource = "log"

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

// containerID identifies one run of a container.
type containerID struct {
	pod      types.UID
	name     string
	previous bool
}

// SetLog gives a container the log that [Cluster.ReadLog] returns for the same pod, Container and Previous. The pod must exist.
func (c *Cluster) SetLog(of cluster.LogRequest, text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, err := c.containerOf(of)
	if err == nil {
		c.logs[id] = text
	}
	return err
}

// ReadLog implements [cluster.LogReader]. A log is empty until [Cluster.SetLog] is called. The request is a get of the
// subresource "log".
func (c *Cluster) ReadLog(ctx context.Context, req cluster.LogRequest) (string, error) {
	logged := Request{Verb: VerbGet, Key: keyFor(podKind, req.Namespace, req.Pod), Subresource: logSubresource}
	return serve(ctx, c, logged, func() (string, error) {
		id, err := c.containerOf(req)
		if err != nil {
			return "", err
		}
		text := c.logs[id]
		if lines := slices.Collect(strings.Lines(text)); req.TailLines > 0 && req.TailLines < int64(len(lines)) {
			text = strings.Join(lines[len(lines)-int(req.TailLines):], "")
		}
		if req.LimitBytes > 0 && req.LimitBytes < int64(len(text)) {
			text = text[:req.LimitBytes]
		}
		return text, nil
	})
}

func (c *Cluster) containerOf(req cluster.LogRequest) (containerID, error) {
	var obj *unstructured.Unstructured
	var pod corev1.Pod
	k, err := c.kinds.reach(podKind)
	if err == nil {
		obj, err = c.existing(k, req.Namespace, req.Pod)
	}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pod)
	}
	if err != nil {
		return containerID{}, err
	}
	if req.Container == "" && len(pod.Spec.Containers) == 1 {
		req.Container = pod.Spec.Containers[0].Name
	}
	if !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return c.Name == req.Container }) {
		return containerID{}, apierrors.NewBadRequest(fmt.Sprintf("the pod %s has no container named %q", req.Pod, req.Container))
	}
	return containerID{pod: pod.UID, name: req.Container, previous: req.Previous}, nil
}

func (r resourceCall) log(ctx context.Context) (any, error) {
	query := r.request.URL.Query()
	if query.Get("follow") == "true" {
		return nil, notModelled("following a log")
	}
	req := cluster.LogRequest{Namespace: r.namespace, Pod: r.name, Container: query.Get("container"), Previous: query.Get("previous") == "true"}
	req.TailLines, _ = strconv.ParseInt(query.Get("tailLines"), 10, 64) // It is zero if it is not given.
	req.LimitBytes, _ = strconv.ParseInt(query.Get("limitBytes"), 10, 64)
	text, err := r.cluster.ReadLog(ctx, req)
	if err != nil {
		return nil, err
	}
	return rawAnswer{"text/plain", io.NopCloser(strings.NewReader(text))}, nil
}
