// Package appset expands an Argo CD ApplicationSet into the Application documents that package argocd reads.
//
// It has the generators list, git, clusters, matrix and merge. Templates cannot read the environment or the network,
// and an expansion stops at the first limit that it exceeds. No other package of the library links Sprig.
package appset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	apiVersion = "argoproj.io/v1alpha1"
	setKind    = "ApplicationSet"
)

// Inputs is what the generators read.
type Inputs struct {
	// Repository returns the files of a Git repository at a revision, which is "HEAD" if the ApplicationSet gives none. It
	// is called once for each URL and revision, and decides which repositories may be read. Only the git generator needs it.
	Repository func(ctx context.Context, url, revision string) (fs.FS, error)
	// Clusters stand for Argo CD's cluster Secrets. As in Argo CD, a generator without a selector adds in-cluster,
	// unless one of these has its name or its server.
	Clusters []Cluster
}

// Expansion is the result of expanding an ApplicationSet.
type Expansion struct {
	// Applications are in the order of the generators. Each has the ApplicationSet's namespace and Origin, and a valid,
	// unique name. The rest of a document is checked when package argocd reads it.
	Applications []render.Manifest
	// Warnings name what was ignored, and each generator that gives nothing.
	Warnings []string
}

// Expand returns all Applications of an ApplicationSet, or none and a [*render.Error] that names the file, the
// ApplicationSet and the generator. It does not change set.
func Expand(ctx context.Context, set render.Manifest, in Inputs) (Expansion, error) {
	if set.Object == nil || set.Object.GetAPIVersion() != apiVersion || set.Object.GetKind() != setKind {
		return Expansion{}, &render.Error{Origin: set.Origin, Err: fmt.Errorf("the object is not an %s of %s", setKind, apiVersion)}
	}
	e := &expander{set: set, in: in, budget: &budget{ctx: ctx}, repositories: map[[2]string]*repository{}, givenBy: map[string]string{}}
	if err := e.expand(); err != nil {
		return Expansion{}, e.located(err)
	}
	return e.result, nil
}

// expander is one expansion in progress.
type expander struct {
	set          render.Manifest
	spec         setSpec
	in           Inputs
	budget       *budget
	templates    *templater
	repositories map[[2]string]*repository // by URL and revision
	givenBy      map[string]string         // the generator of each application so far
	result       Expansion
}

func (e *expander) located(err error) error {
	return &render.Error{Origin: e.set.Origin, Err: fmt.Errorf("%s/%.253s: %w", setKind, e.set.Object.GetName(), err)}
}

func (e *expander) warn(at, text string) {
	e.result.Warnings = append(e.result.Warnings, e.located(errors.New(at+": "+text)).Error())
}

func (e *expander) expand() (err error) {
	if e.spec, err = readSpec(e.set.Object.Object["spec"]); err != nil {
		return err
	}
	if e.spec.Strategy.Type == "RollingSync" {
		e.warn("spec.strategy", "RollingSync is ignored: the applications do not wait for its steps")
	}
	e.templates = newTemplater(e.spec, e.budget)
	for i, entry := range e.spec.Generators {
		for _, g := range entry.split() {
			if err := e.expandGenerator(fmt.Sprintf("spec.generators[%d]", i), g); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *expander) expandGenerator(at string, g generator) error {
	sets, err := e.generate(g, nil)
	if err != nil {
		return fmt.Errorf("%s.%w", at, err)
	}
	at += "." + g.kind()
	if len(sets) == 0 {
		e.warn(at, "gives no application")
	}
	if len(e.result.Applications)+len(sets) > MaxApplications {
		return fmt.Errorf("%s: %w", at, errTooMany)
	}
	template := withDefaults(g.template(), e.spec.Template)
	for i, p := range sets {
		app, err := e.application(template, p)
		if err == nil {
			err = e.add(app, at)
		}
		if err != nil {
			return fmt.Errorf("%s: application %d of %d: %w", at, i+1, len(sets), err)
		}
	}
	return nil
}

// application fills the template, and then the patch, with one set of parameters.
func (e *expander) application(template map[string]any, p params) (*unstructured.Unstructured, error) {
	document, err := e.templates.fillMapping(template, scope{p})
	if err != nil {
		return nil, fmt.Errorf("template.%w", err)
	}
	if e.spec.TemplatePatch != "" {
		if err := e.patch(document, p); err != nil {
			return nil, fmt.Errorf("templatePatch: %w", err)
		}
	}
	app := &unstructured.Unstructured{Object: document}
	app.SetAPIVersion(apiVersion)
	app.SetKind("Application")
	app.SetNamespace(e.set.Object.GetNamespace())
	return app, e.budget.output(document)
}

func (e *expander) add(app *unstructured.Unstructured, generator string) error {
	name := app.GetName()
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		hint := `use at most 253 lower-case letters, digits, "-" and "."`
		if strings.Contains(name, "{{") || strings.Contains(name, "<no value>") {
			hint = "the generator lacks a parameter that the template uses"
		}
		return fmt.Errorf("the name %q is not valid: %s", message.ClipTo(name, 300), hint)
	}
	if first, repeated := e.givenBy[name]; repeated {
		return fmt.Errorf("the name %q is already given by %s: each application needs its own", name, first)
	}
	e.givenBy[name] = generator
	e.result.Applications = append(e.result.Applications, render.Manifest{Object: app, Origin: e.set.Origin})
	return nil
}
