package kube

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// newDynamicClient returns client-go's dynamic client, with a decoder that parses each answer once. client-go's own decoder
// parses an object three times and a list five, which is most of what reading an application costs.
func newDynamicClient(config *rest.Config, httpClient *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion = nil
	config.NegotiatedSerializer = onePassSerializers{config.NegotiatedSerializer}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return dynamic.New(client), nil
}

type onePassSerializers struct{ runtime.NegotiatedSerializer }

func (s onePassSerializers) SupportedMediaTypes() []runtime.SerializerInfo {
	supported := slices.Clone(s.NegotiatedSerializer.SupportedMediaTypes())
	for i, info := range supported {
		if info.MediaType == runtime.ContentTypeJSON {
			supported[i].Serializer = onePassDecoder{info.Serializer}
		}
	}
	return supported
}

// onePassDecoder leaves everything but a well-formed object or list to the serializer that it wraps.
type onePassDecoder struct{ runtime.Serializer }

func (d onePassDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if _, wanted := into.(runtime.Unstructured); wanted {
		var content map[string]any
		if utiljson.Unmarshal(data, &content) == nil && fill(into, content) {
			return into, new(into.GetObjectKind().GroupVersionKind()), nil
		}
	}
	return d.Serializer.Decode(data, defaults, into)
}

func fill(into runtime.Object, content map[string]any) bool {
	if kind, _ := content["kind"].(string); kind == "" || kind == "Status" {
		return false
	}
	switch into := into.(type) {
	case *unstructured.Unstructured:
		into.Object = content
		return true
	case *unstructured.UnstructuredList:
		values, isList := content["items"].([]any)
		items := make([]unstructured.Unstructured, len(values))
		for i, value := range values {
			if items[i].Object, _ = value.(map[string]any); items[i].Object == nil {
				return false
			}
		}
		delete(content, "items")
		into.Object, into.Items = content, items
		return isList
	default:
		return false
	}
}
