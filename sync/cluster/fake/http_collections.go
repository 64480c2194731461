package fake

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	listvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

func (r resourceCall) readListOptions() (options metav1.ListOptions, err error) {
	if err := r.readQuery(&options); err != nil {
		return options, err
	}
	const watchListEnabled = true
	errs := listvalidation.ValidateListOptions(&internalversion.ListOptions{
		Watch:                options.Watch,
		ResourceVersion:      options.ResourceVersion,
		ResourceVersionMatch: options.ResourceVersionMatch,
		Continue:             options.Continue,
		SendInitialEvents:    options.SendInitialEvents,
	}, watchListEnabled)
	if len(errs) > 0 {
		return options, invalidOptions("ListOptions", errs)
	}
	return options, nil
}

func (r resourceCall) listOrWatch(ctx context.Context) (any, error) {
	options, err := r.readListOptions()
	if err != nil {
		return nil, err
	}
	if options.Watch {
		return r.watch(ctx, options)
	}
	return r.answerList(r.cluster.List(ctx, cluster.ListRequest{GVK: r.kind.gvk, Namespace: r.namespace, MetadataOnly: r.metadataOnly, Options: options}))
}

func (r resourceCall) deleteCollection(ctx context.Context) (any, error) {
	selected, err := r.readListOptions()
	if err != nil {
		return nil, err
	}
	options, err := r.readDeleteOptions()
	if err != nil {
		return nil, err
	}
	return r.answerList(r.cluster.deleteAll(ctx, cluster.ListRequest{GVK: r.kind.gvk, Namespace: r.namespace, Options: selected}, options))
}

func (r resourceCall) answerList(list *unstructured.UnstructuredList, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	if r.metadataOnly {
		list.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(partialListKind))
	}
	items := make([]map[string]any, len(list.Items))
	for i := range list.Items {
		items[i] = r.content(&list.Items[i])
		if !r.metadataOnly && !r.kind.is(custom) {
			// A server omits apiVersion and kind from the items of a built-in list, so a test must not come to rely on them.
			delete(items[i], "apiVersion")
			delete(items[i], "kind")
		}
	}
	list.Object["items"] = items
	return list.Object, nil
}

func (r resourceCall) watch(ctx context.Context, options metav1.ListOptions) (any, error) {
	release := func() {}
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		ctx, release = context.WithTimeout(ctx, time.Duration(*seconds)*time.Second)
	}
	events, err := r.cluster.openWatch(ctx, cluster.WatchRequest{GVK: r.kind.gvk, Namespace: r.namespace, Options: options}, r.metadataOnly)
	if err == nil {
		return rawAnswer{runtime.ContentTypeJSON, &watchBody{events: events, content: r.content, release: release}}, nil
	}
	release()
	if status, ok := failureStatus(err); ok && apierrors.IsResourceExpired(err) {
		// A server reports an expired resource version as an event, since it has already begun to answer.
		return wireEvent{Type: watch.Error, Object: status}, nil
	}
	return nil, err
}

type wireEvent struct {
	Type   watch.EventType `json:"type"`
	Object any             `json:"object"`
}

// watchBody encodes events as they are read. It ends when it is closed, or the watch or its context ends.
type watchBody struct {
	events  watch.Interface
	content func(*unstructured.Unstructured) map[string]any
	release context.CancelFunc
	// unread is the rest of the last encoded event. Only Read may touch it, as Close can run concurrently.
	unread bytes.Buffer
}

func (b *watchBody) Read(p []byte) (int, error) {
	if b.unread.Len() == 0 {
		event, open := <-b.events.ResultChan()
		if !open {
			return 0, io.EOF
		}
		encoded := wireEvent{Type: event.Type, Object: b.content(event.Object.(*unstructured.Unstructured))}
		if err := json.NewEncoder(&b.unread).Encode(encoded); err != nil {
			return 0, err
		}
	}
	return b.unread.Read(p)
}

func (b *watchBody) Close() error {
	b.events.Stop()
	b.release()
	return nil
}
