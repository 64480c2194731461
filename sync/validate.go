package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// validate returns every reason to refuse the request before its first write.
func (p *pass) validate(ctx context.Context, removals removalSet) error {
	errs := slices.Concat(p.closedWindow(), p.checkRequest(removals), p.forbiddenRemovals(removals))
	var toCheck []*target
	for _, t := range p.desired.targets {
		if blocker := t.decision.blocker(); blocker != nil {
			errs = append(errs, blocker)
		} else if t.decision.action != ActionUnchanged && t.is(options.Validate) {
			toCheck = append(toCheck, t)
		}
	}
	schemas := p.loadSchemas(ctx, toCheck)
	for _, err := range inParallel(p.cfg.Concurrency, toCheck, func(t *target) *Error { return p.checkSchema(ctx, t, schemas[t.gvk()]) }) {
		if err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return join(errs)
	}
	return removals.passingError()
}

func (p *pass) checkRequest(removals removalSet) (errs []*Error) {
	desires := slices.ContainsFunc(p.desired.objects, (*target).ordinary)
	if p.request.Prune && !p.request.Delete && !p.request.AllowEmpty && !desires {
		errs = append(errs, newError(LayerPrune, ErrEmpty,
			errors.New("no object is desired, so pruning would delete the whole application: allow an empty sync if that is meant")))
	}
	for _, wanted := range p.request.Resources {
		known := slices.ContainsFunc(p.desired.targets, func(t *target) bool { return matches(wanted, t.key) }) ||
			slices.ContainsFunc(removals.all, func(r *removal) bool { return matches(wanted, r.key) })
		if !known {
			failure := newError(LayerOperation, ErrInvalidInput, errors.New("selected, but not among the application's objects"))
			errs = append(errs, failure.on(wanted))
		}
	}
	return errs
}

// loadSchemas finds the schema of each custom kind: in the CRD of the same sync, else in the cluster's, else among
// those that it publishes to every account. A kind without one is left to the server's validation of the write.
func (p *pass) loadSchemas(ctx context.Context, targets []*target) map[schema.GroupVersionKind]*crd.Schema {
	schemas := map[schema.GroupVersionKind]*crd.Schema{}
	var samples []*target
	var names []string
	for _, t := range targets {
		if _, seen := schemas[t.gvk()]; !seen && builtin.IsCustom(t.gvk()) {
			resource, _ := p.kinds.find(ctx, t.gvk())
			schemas[t.gvk()], samples, names = nil, append(samples, t), append(names, resource.Plural+"."+t.key.Group)
		}
	}
	for i, found := range inParallel(p.cfg.Concurrency, samples, func(t *target) *crd.Schema {
		return p.schemaOf(ctx, t, names[slices.Index(samples, t)])
	}) {
		schemas[samples[i].gvk()] = found
	}
	return schemas
}

func (p *pass) schemaOf(ctx context.Context, t *target, crdName string) *crd.Schema {
	var found *crd.Schema
	var err error
	if t.definition != nil {
		found, err = crd.SchemaOf(t.definition.object, t.gvk().Version)
	} else if t.unserved == nil {
		definition, readErr := p.get(ctx, cluster.Key{Group: crd.GVK.Group, Kind: crd.GVK.Kind, Name: crdName}, crd.GVK.Version)
		if err = readErr; definition != nil {
			found, err = crd.SchemaOf(definition, t.gvk().Version)
		} else if published := p.describe(ctx, t.gvk().GroupVersion()).OpenAPI; published != nil {
			found, err = crd.PublishedSchema(published, t.gvk())
		}
	}
	if err != nil {
		p.log.V(1).Info("no schema to check against", "kind", t.gvk().String(), "reason", err.Error())
	}
	return found
}

// checkSchema costs a request only for an object that looks wrong, since the server may know better: it may be
// newer than the compiled-in types, or have a webhook that completes the object.
func (p *pass) checkSchema(ctx context.Context, t *target, custom *crd.Schema) *Error {
	findings := findingsOf(t, custom)
	suspicions := slices.Concat(findings.UnknownFields, findings.Violations)
	if len(suspicions) == 0 {
		return nil
	}
	var wrong bool
	if t.unserved != nil || t.definitionChanges() {
		// The server does not have the schema yet, so ours is the only word.
		wrong = len(findings.UnknownFields) > 0 || t.live == nil && !p.desired.hasMutatingWebhook()
	} else {
		wrong = p.serverObjects(ctx, t, len(findings.UnknownFields) > 0)
	}
	if !wrong {
		return nil
	}
	return t.fault(newError(LayerValidation, ErrInvalidInput,
		fmt.Errorf("%s: correct the manifest, or set Validate=false", strings.Join(suspicions, "; "))))
}

// serverObjects asks by a dry run. Unknown fields are found as a new object is decoded, which comes before the
// server looks for the namespace or the name.
func (p *pass) serverObjects(ctx context.Context, t *target, unknownFields bool) bool {
	d := t.decision
	w := p.writerFor(t, d)
	w.dryRun = true
	if d.action == ActionUpdate && !unknownFields {
		patchType, patch := types.MergePatchType, d.write.Patch
		if d.write.Apply != nil {
			patchType, patch = types.ApplyPatchType, d.write.Apply
		}
		_, err := w.patch(ctx, patchType, patch)
		return isRefusal(err) && !apierrors.IsForbidden(err)
	}
	obj, err := d.merge.Replacement()
	if err == nil {
		_, err = w.create(ctx, obj)
	}
	whole := d.action != ActionUpdate && d.action != ActionMark
	return apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) && whole
}

func findingsOf(t *target, custom *crd.Schema) (findings crd.Findings) {
	if custom != nil {
		return custom.Check(t.object)
	}
	if goType, typed := builtin.Type(t.gvk()); typed {
		unknown, _ := builtin.Check(goType, t.object.Object) // a value of the wrong type has failed the comparison
		for _, field := range unknown {
			findings.UnknownFields = append(findings.UnknownFields, field.Error())
		}
	}
	return findings
}

func (d *desiredSet) hasMutatingWebhook() bool {
	return slices.ContainsFunc(d.targets, func(t *target) bool { return t.key.Kind == "MutatingWebhookConfiguration" })
}

// missingNamespaces warns of writes into namespaces that do not exist. It is no refusal, as something that an
// earlier wave starts may create them.
func (p *pass) missingNamespaces(ctx context.Context) (warnings []Warning) {
	exists := map[string]bool{"": true, p.cfg.App.InventoryNamespace: p.inventory.Exists()}
	needed := []string{p.cfg.App.InventoryNamespace}
	for _, t := range p.desired.targets {
		needed = append(needed, t.key.Namespace)
		exists[t.key.Namespace] = exists[t.key.Namespace] || t.live != nil
		if t.key.GroupKind() == namespaceKind {
			exists[t.key.Name] = true
		}
	}
	doubtful := filter(sortedSet(needed), func(name string) bool { return !exists[name] })
	for i, missing := range inParallel(p.cfg.Concurrency, doubtful, func(name string) bool {
		obj, err := p.get(ctx, namespaceKey(name), namespaceGVK.Version)
		return obj == nil && err == nil
	}) {
		if missing {
			warnings = append(warnings, Warning{Object: namespaceKey(doubtful[i]), Message: "does not exist, so writes into it will fail: " + namespaceAdvice})
		}
	}
	return warnings
}

const namespaceAdvice = "create it, add it to the manifests or, for the destination, set CreateNamespace=true"
