package render

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// loader gathers the manifests and the errors of one render.
type loader struct {
	budget    budget
	result    Result
	errs      []*Error
	exhausted bool // a limit was exceeded, so nothing more is read
}

func newLoader(limits Limits) *loader {
	return &loader{budget: budget{Limits: limits.withDefaults()}}
}

func (l *loader) fail(origin Origin, err error) {
	l.errs = append(l.errs, &Error{Origin: origin, Err: err})
	l.exhausted = l.exhausted || errors.Is(err, errLimit)
}

func (l *loader) warn(origin Origin, message string) {
	l.result.Warnings = append(l.result.Warnings, Warning{Origin: origin, Message: message})
}

func (l *loader) skip(file, reason string) {
	l.result.Skipped = append(l.result.Skipped, Skipped{File: file, Reason: reason})
}

func (l *loader) stopped(ctx context.Context) bool { return l.exhausted || ctx.Err() != nil }

// finish returns everything or nothing, because what a partial result lacks would be pruned.
func (l *loader) finish(ctx context.Context) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if len(l.errs) == 0 {
		return l.result, nil
	}
	errs := make([]error, len(l.errs))
	for i, err := range l.errs {
		errs[i] = err
	}
	return Result{}, errors.Join(errs...)
}

// admit counts a file against the limits and returns its text.
func (l *loader) admit(file string, data []byte) (text []byte, ok bool) {
	err := l.budget.spendSize(int64(len(data)))
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		l.fail(Origin{File: file}, err)
	}
	return text, err == nil
}

// contents is what a file turned out to hold. Empty documents do not count.
type contents struct {
	hasManifests bool
	strays       []Origin // documents that are plainly not manifests
}

// load adds the manifests of a file. It reports the documents that are not manifests, for the caller to skip or refuse.
func (l *loader) load(ctx context.Context, file string, text []byte) contents {
	var found contents
	for root, broken := range documents(ctx, file, text, l.budget.Limits) {
		switch {
		case broken != nil:
			l.fail(Origin{File: file, Line: broken.line}, broken.err)
		case isEmpty(root):
		case l.addDocument(file, root):
			found.hasManifests = true
		default:
			origin := Origin{File: file, Line: root.Line}
			found.strays = append(found.strays, origin)
			l.count(origin)
		}
		if l.stopped(ctx) {
			break
		}
	}
	return found
}

// loadAll reads input that the caller chose, in which every document must be a manifest.
func (l *loader) loadAll(ctx context.Context, name string, data []byte) {
	if text, ok := l.admit(name, data); ok {
		found := l.load(ctx, name, text)
		l.refuse(found.strays)
		if !found.hasManifests {
			l.result.Empty = append(l.result.Empty, name)
		}
	}
}

func (l *loader) refuse(strays []Origin) {
	if l.exhausted {
		return
	}
	for _, origin := range strays {
		l.fail(origin, errors.New("this document is not a manifest: it needs apiVersion, kind and metadata.name"))
	}
}

func (l *loader) count(origin Origin) bool {
	err := l.budget.spendObject()
	if err != nil {
		l.fail(origin, err)
	}
	return err == nil
}

// reject records an error for a document or item that cannot be read. It counts against MaxObjects, which bounds the number
// of errors.
func (l *loader) reject(origin Origin, err error) {
	if l.count(origin) {
		l.fail(origin, err)
	}
}

// addDocument reports whether the document is meant as a manifest, valid or not.
func (l *loader) addDocument(file string, root *yaml.Node) bool {
	if broken := misshapen(root); broken != nil {
		l.reject(Origin{File: file, Line: broken.line}, broken.err)
		return true
	}
	if !mayBeManifest(root) {
		return false
	}
	object, broken := convert(root, &l.budget)
	if broken != nil {
		kind, name := textAt(root, "kind"), textAt(root, "metadata", "name")
		l.reject(Origin{File: file, Line: broken.line}, about(kind, name, broken.err))
		return true
	}
	if !looksLikeManifest(object) {
		return false
	}
	l.addObject(file, root, object)
	return true
}

// addObject adds an object, or the items of a List. The node it came from supplies line numbers.
func (l *loader) addObject(file string, node *yaml.Node, object map[string]any) {
	if isList(object) {
		l.addItems(file, node, object)
		return
	}
	origin := Origin{File: file, Line: node.Line}
	if !l.count(origin) {
		return
	}
	for _, f := range fillNulls(object) {
		l.warn(Origin{File: file, Line: lineOf(node, f.path)}, aboutObject(object, f.err).Error())
	}
	first := len(l.errs)
	for _, f := range flawsOf(object) {
		l.fail(Origin{File: file, Line: lineOf(node, f.path)}, aboutObject(object, f.err))
	}
	slices.SortStableFunc(l.errs[first:], func(a, b *Error) int { return a.Origin.Line - b.Origin.Line })
	l.result.Manifests = append(l.result.Manifests, Manifest{Object: &unstructured.Unstructured{Object: object}, Origin: origin})
}

func (l *loader) addItems(file string, node *yaml.Node, list map[string]any) {
	items, err := itemsOf(list)
	if err != nil {
		l.reject(Origin{File: file, Line: lineOf(node, []string{"items"})}, aboutObject(list, err))
	}
	_, sequence := entry(node, "items")
	for i := 0; i < len(items) && !l.exhausted; i++ {
		// Items that came by an alias or a merge key have no node here, and take the List's line.
		itemNode := &yaml.Node{Line: node.Line}
		if sequence != nil && len(sequence.Content) == len(items) {
			itemNode = sequence.Content[i]
		}
		origin := Origin{File: file, Line: itemNode.Line}
		if object, ok := items[i].(map[string]any); ok {
			l.addObject(file, itemNode, object)
		} else {
			l.reject(origin, aboutObject(list, fmt.Errorf("items[%d] is %s, not a manifest", i, typeName(items[i]))))
		}
	}
}
