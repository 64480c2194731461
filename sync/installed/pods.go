package installed

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/live"
)

const (
	logLines    = 20
	logBytes    = 64 << 10
	longestLine = 500
	// logPatience is the timeout for reading a log, so that a node that does not answer cannot hold up the inspection.
	logPatience = 5 * time.Second
	// mostSecrets bounds the Secrets of one pod that are read in order to mask them.
	mostSecrets = 20
)

// Pod describes a pod that cannot be scheduled, pull its image or stay up, or that has failed.
type Pod struct {
	Name string `json:"name"`
	// Container names the failing container. It is empty if the trouble concerns the whole pod.
	Container string `json:"container,omitempty"`
	// Trouble says what is wrong, in the same words as [sync.Wait.Reason].
	Trouble string `json:"trouble"`
	// Log has the container's last 20 lines before it failed, if the Cluster is a [cluster.LogReader] and the account may
	// read both the log and the application's Secrets. Their values are masked, and so are those of other Secrets that the
	// pod uses and the account may read. The rest is the container's own text: escape it when you show it, and do not store it.
	Log []string `json:"log,omitempty"`
}

// podReader explains the pods of one application.
type podReader struct {
	logs    cluster.LogReader
	reader  *live.Reader
	objects []*unstructured.Unstructured
	// knowsSecrets is set if objects includes all of the application's Secrets.
	knowsSecrets bool
}

func newPodReader(c cluster.Cluster, reader *live.Reader, snapshot live.Snapshot) podReader {
	return podReader{
		logs: cluster.Wrapper{Cluster: c}, reader: reader, objects: slices.Concat(snapshot.Members, snapshot.Patched),
		knowsSecrets: !snapshot.HasGap(func(pair inventory.Pair) bool { return pair.Group == "" && pair.Kind == "Secret" }),
	}
}

func (p podReader) explain(ctx context.Context, obj *unstructured.Unstructured) Pod {
	trouble, found := live.FindTrouble(ctx, p.reader, obj, true)
	if !found {
		return Pod{}
	}
	mask := p.masker(ctx, trouble.Pod)
	pod := Pod{Name: trouble.Pod.Name, Container: trouble.Container.Name, Trouble: mask(trouble.Reason)}
	if !p.knowsSecrets { // The node's message, which follows the reason, may quote a value that cannot be masked.
		pod.Trouble, _, _ = strings.Cut(pod.Trouble, ": ")
	}
	if text := p.log(ctx, trouble); text != "" {
		// Lines are shortened only after masking, as a part of a Secret's value would not be recognised.
		for line := range strings.Lines(mask(text)) {
			pod.Log = append(pod.Log, message.ClipTo(strings.TrimRight(line, "\r\n"), longestLine))
		}
	}
	return pod
}

// log returns the end of the failing container's log. It is empty if the container has never terminated, if the
// application's Secrets are not all known, or if the log cannot be read.
func (p podReader) log(ctx context.Context, trouble live.Trouble) string {
	container := trouble.Container
	previous := container.State.Terminated == nil
	if !p.knowsSecrets || previous && container.LastTerminationState.Terminated == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	text, err := p.logs.ReadLog(ctx, cluster.LogRequest{
		Namespace: trouble.Pod.Namespace, Pod: trouble.Pod.Name, Container: container.Name, Previous: previous, TailLines: logLines, LimitBytes: logBytes,
	})
	switch {
	case err != nil:
		return ""
	case len(text) >= logBytes: // The last line is cut off, perhaps within a value.
		return text[:strings.LastIndex(text[:logBytes], "\n")+1] + "(the rest is too long to show)"
	default:
		return text
	}
}

// mask takes the values of Secrets out of the health message of a bare Pod.
func (p podReader) mask(ctx context.Context, obj *unstructured.Unstructured, text string) string {
	var pod corev1.Pod
	if !p.knowsSecrets || runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pod) != nil {
		return ""
	}
	return p.masker(ctx, &pod)(text)
}

func (p podReader) masker(ctx context.Context, pod *corev1.Pod) func(string) string {
	objects, names := slices.Clip(p.objects), secretsOf(pod.Spec)
	for _, name := range names[:min(len(names), mostSecrets)] {
		// A Secret that cannot be read is skipped. If knowsSecrets is set, it is not one of the application's.
		if used, _ := p.reader.GetOnce(ctx, cluster.Key{Kind: "Secret", Namespace: pod.Namespace, Name: name}, "v1"); used != nil {
			objects = append(objects, used)
		}
	}
	return secret.Masker(objects...)
}

// secretsOf names the Secrets that a pod's containers get through their environment or volumes.
func secretsOf(spec corev1.PodSpec) (names []string) {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		names = append(names, secretsInEnvironment(container)...)
	}
	for _, volume := range spec.Volumes {
		if volume.Secret != nil {
			names = append(names, volume.Secret.SecretName)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func secretsInEnvironment(container corev1.Container) (names []string) {
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			names = append(names, variable.ValueFrom.SecretKeyRef.Name)
		}
	}
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil {
			names = append(names, source.SecretRef.Name)
		}
	}
	return names
}
