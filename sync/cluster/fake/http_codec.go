package fake

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
)

// The forms in which a client can ask for metadata alone.
const (
	partialKind     = "PartialObjectMetadata"
	partialListKind = "PartialObjectMetadataList"
)

func (h httpCall) mediaType() string {
	mediaType, _, _ := strings.Cut(h.request.Header.Get("Content-Type"), ";")
	return cmp.Or(strings.TrimSpace(mediaType), runtime.ContentTypeJSON)
}

// readQuery fills in options such as a metav1.ListOptions.
func (h httpCall) readQuery(options runtime.Object) error {
	if err := scheme.ParameterCodec.DecodeParameters(h.request.URL.Query(), corev1.SchemeGroupVersion, options); err != nil {
		return apierrors.NewBadRequest("invalid query: " + err.Error())
	}
	return nil
}

// readBody decodes the body into a value of a Go type or, unless it is protobuf, into a map.
func (h httpCall) readBody(into any) (err error) {
	typed, isTyped := into.(runtime.Object)
	switch mediaType := h.mediaType(); {
	case mediaType == runtime.ContentTypeJSON:
		err = utiljson.Unmarshal(h.body, into)
	case mediaType == runtime.ContentTypeYAML:
		err = yaml.Unmarshal(h.body, into)
	case mediaType == runtime.ContentTypeProtobuf && isTyped:
		// With no scheme to consult, the serializer takes the message to be of the type that it is given.
		none := runtime.NewScheme()
		var gvk *schema.GroupVersionKind
		if _, gvk, err = protobuf.NewSerializer(none, none).Decode(h.body, nil, typed); err == nil {
			typed.GetObjectKind().SetGroupVersionKind(*gvk)
		}
	default:
		return refusal(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, fmt.Sprintf(
			"the fake cluster cannot read %s at %s; set the client's ContentType to JSON, or for protobuf add the Go type to Config.Scheme",
			mediaType, h.request.URL.Path))
	}
	if err != nil {
		return apierrors.NewBadRequest("the body cannot be decoded: " + err.Error())
	}
	return nil
}

// readObject decodes a body that must be of the given kind, or name none.
func (h httpCall) readObject(want schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	content, err := h.readContent(want)
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{Object: content}
	apiVersion := want.GroupVersion().String()
	if cmp.Or(obj.GetAPIVersion(), apiVersion) != apiVersion || cmp.Or(obj.GetKind(), want.Kind) != want.Kind {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the body is a %q in %q, but the request is for a %q in %q",
			obj.GetKind(), obj.GetAPIVersion(), want.Kind, apiVersion))
	}
	obj.SetGroupVersionKind(want)
	return obj, nil
}

func (h httpCall) readContent(want schema.GroupVersionKind) (content map[string]any, err error) {
	if h.mediaType() == runtime.ContentTypeProtobuf {
		for _, known := range h.cluster.schemes {
			typed, unknown := known.New(want)
			if unknown != nil {
				continue
			}
			if err := h.readBody(typed); err != nil {
				return nil, err
			}
			return runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		}
	}
	err = h.readBody(&content)
	return content, err
}

// acceptedForm returns the first of the forms that the client accepts, or "" for the plain one. A form is a kind into
// which the server converts its answer.
func (h httpCall) acceptedForm(forms ...schema.GroupVersionKind) (string, error) {
	accept := h.request.Header.Get("Accept")
	for clause := range strings.SplitSeq(accept, ",") {
		_, params, _ := mime.ParseMediaType(clause)
		if params["as"] == "" {
			return "", nil
		}
		for _, form := range forms {
			if form == (schema.GroupVersionKind{Group: params["g"], Version: params["v"], Kind: params["as"]}) {
				return form.Kind, nil
			}
		}
	}
	return "", refusal(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable,
		fmt.Sprintf("the fake cluster does not model an answer as %s; accept plain JSON too", accept))
}

func partialContent(obj *unstructured.Unstructured) map[string]any {
	return map[string]any{"apiVersion": metav1.SchemeGroupVersion.String(), "kind": partialKind, "metadata": obj.Object["metadata"]}
}

// fieldManager returns the manager that a request names, or else its program's name, as a server does.
func (h httpCall) fieldManager(named string) string {
	const maxLength = 128
	program, _, _ := strings.Cut(h.request.UserAgent(), "/")
	return cmp.Or(named, program[:min(len(program), maxLength)])
}
