package argocd

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/sync/render"
)

// The kinds of [Document].
const (
	KindApplication    = "Application"
	KindApplicationSet = "ApplicationSet"
	KindProject        = "AppProject"
)

// Document is one of Argo CD's objects that has not been interpreted yet, so that its errors need not keep others from
// being read. To make one from a rendered manifest, write Document{Manifest: m}.
type Document struct {
	render.Manifest
	node *yaml.Node
}

// ParseDocuments returns the Applications, ApplicationSets and AppProjects of a file, and passes over other objects.
// Their errors have the lines of fields, and cover what only the text shows, such as a field that is given twice.
func ParseDocuments(name string, data []byte) ([]Document, error) {
	return documentsOf(name, data, func(m render.Manifest) bool { return Document{Manifest: m}.Kind() != "" })
}

// Kind returns KindApplication, KindApplicationSet or KindProject, or "" for any other object.
func (d Document) Kind() string {
	for _, kind := range []string{KindApplication, KindApplicationSet, KindProject} {
		if d.Object != nil && isKind(d.Manifest, kind) {
			return kind
		}
	}
	return ""
}

// Application reads the document as [ParseApplications] does.
func (d Document) Application() (Application, error) {
	return readOne(d, KindApplication, (*document).application)
}

// Project reads the document as [ParseProjects] does.
func (d Document) Project() (Project, error) { return readOne(d, KindProject, (*document).project) }

func readOne[T any](from Document, kind string, read func(*document) T) (none T, err error) {
	if from.Kind() != kind {
		return none, &render.Error{Origin: from.Origin, Err: fmt.Errorf("the object is not an %s of %s", kind, apiVersion)}
	}
	d := &document{Manifest: from.Manifest, node: from.node}
	d.checkIdentity(map[string]render.Origin{})
	value := read(d)
	if err := errors.Join(d.errors()...); err != nil {
		return none, err
	}
	return value, nil
}
