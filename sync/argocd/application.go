package argocd

import (
	"cmp"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render/source"
)

const (
	defaultProject = "default"
)

type applicationDocument struct {
	envelope
	Spec      applicationSpec `json:"spec"`
	Operation unread          `json:"operation"`
}

type applicationSpec struct {
	Project              string                  `json:"project"`
	Destination          permissions.Destination `json:"destination"`
	Source               *source.Spec            `json:"source"`
	Sources              []source.Spec           `json:"sources"`
	SourceHydrator       unread                  `json:"sourceHydrator"`
	SyncPolicy           syncPolicySpec          `json:"syncPolicy"`
	IgnoreDifferences    []diff.IgnoreRule       `json:"ignoreDifferences"`
	Info                 unread                  `json:"info"`
	RevisionHistoryLimit *int                    `json:"revisionHistoryLimit"`
}

// ParseApplications reads the Applications in a file of YAML or JSON, which may hold several documents and Lists.
// Objects of other kinds are passed over, but a file without an Application is an error. The name appears in errors.
func ParseApplications(name string, data []byte) ([]Application, error) {
	return parse(name, data, KindApplication, (*document).application)
}

func (d *document) application() Application {
	var doc applicationDocument
	if !d.decode(&doc) {
		return Application{}
	}
	spec := doc.Spec
	app := Application{
		App: sync.App{
			Name:               doc.Metadata.Name,
			Namespace:          spec.Destination.Namespace,
			DestinationCluster: permissions.Cluster{Name: spec.Destination.Name, Server: spec.Destination.Server},
			IgnoreDifferences:  spec.IgnoreDifferences,
		},
		Namespace: doc.Metadata.Namespace,
		Project:   cmp.Or(spec.Project, defaultProject),
		Origin:    d.Origin,
	}
	d.readSources(spec, &app)
	if (spec.Destination.Server == "") == (spec.Destination.Name == "") {
		d.fail("spec.destination", "needs exactly one of server and name")
	}
	for i := range spec.IgnoreDifferences {
		_, err := diff.CompileIgnore(spec.IgnoreDifferences[i : i+1])
		d.failEach(err, func(string) field { return field("spec.ignoreDifferences").index(i) })
	}
	if isSet(doc.Operation) {
		d.warn("operation", "is not run, and Argo CD may still be running it")
	}
	d.readSyncPolicy(spec.SyncPolicy, &app)
	app.HistoryLimit = d.historyLimit(spec.RevisionHistoryLimit)
	d.readMetadata(doc.Metadata, &app)
	app.Warnings = d.warnings
	return app
}
