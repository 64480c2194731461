package render

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Join renders several sources as one, in order. If any fails, it returns the errors of all and no objects.
// ValidUntil is the earliest of the parts'. It is a [Resolver] if every part is.
//
// Its revision is the parts' revisions with commas between, such as "4f2a,,1.2.0" where the second has none, and is empty if
// none has one. In each position, a request may name any revision that the part accepts, or leave it empty for the latest.
// Within a part's revision, "," and "%" are written "%2C" and "%25". Given only one part, Join returns that Renderer.
func Join(parts ...Renderer) Renderer {
	switch {
	case len(parts) == 0:
		return failing("Join was given no renderer")
	case slices.Contains(parts, nil):
		return failing("Join was given a nil renderer")
	case len(parts) == 1:
		return parts[0]
	}
	j := joined(slices.Clone(parts))
	for _, part := range j {
		if _, ok := part.(Resolver); !ok {
			return j
		}
	}
	return resolving{j, j.resolve}
}

type joined []Renderer

func (j joined) Render(ctx context.Context, req Request) (Result, error) {
	var all Result
	revision, err := j.each(ctx, req, func(part Renderer, req Request) (string, error) {
		result, err := part.Render(ctx, req)
		all.Manifests = append(all.Manifests, result.Manifests...)
		all.Skipped = append(all.Skipped, result.Skipped...)
		all.Withheld = append(all.Withheld, result.Withheld...)
		all.Empty = append(all.Empty, result.Empty...)
		all.Warnings = append(all.Warnings, result.Warnings...)
		all.Pins += result.Pins
		all.Placeholders = append(all.Placeholders, result.Placeholders...)
		all.ReadsCluster = all.ReadsCluster || result.ReadsCluster
		all.ValidUntil = earliest(all.ValidUntil, result.ValidUntil)
		return result.Revision, err
	})
	if err != nil {
		return Result{}, err
	}
	all.Revision = revision
	return all, nil
}

func (j joined) resolve(ctx context.Context, req Request) (string, error) {
	return j.each(ctx, req, func(part Renderer, req Request) (string, error) {
		return part.(Resolver).Resolve(ctx, req)
	})
}

// each asks every part for its share of the request, and joins the revisions that they answer with.
func (j joined) each(ctx context.Context, req Request, ask func(Renderer, Request) (string, error)) (string, error) {
	revisions := make([]string, len(j))
	if req.Revision != "" {
		revisions = splitRevision(req.Revision)
	}
	if len(revisions) != len(j) {
		return "", errors.Join(&Error{Err: fmt.Errorf(
			"revision %q does not fit %d sources: give one for each, with commas between", req.Revision, len(j))})
	}
	var errs []error
	for i, part := range j {
		var err error
		req.Revision = revisions[i]
		revisions[i], err = ask(part, req)
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		errs = appendFlat(errs, err)
	}
	if len(errs) > 0 {
		return "", errors.Join(errs...)
	}
	return joinRevisions(revisions), nil
}

// appendFlat takes apart what errors.Join made, so that callers find every fault in one list.
func appendFlat(errs []error, err error) []error {
	if err == nil {
		return errs
	}
	if reflect.TypeOf(err) == reflect.TypeOf(errors.Join(errLimit)) {
		return append(errs, err.(interface{ Unwrap() []error }).Unwrap()...) // only the outermost
	}
	return append(errs, err)
}

func joinRevisions(revisions []string) string {
	if strings.Join(revisions, "") == "" {
		return ""
	}
	escaper := strings.NewReplacer("%", "%25", ",", "%2C")
	for i, revision := range revisions {
		revisions[i] = escaper.Replace(revision)
	}
	return strings.Join(revisions, ",")
}

func splitRevision(revision string) []string {
	unescaper := strings.NewReplacer("%25", "%", "%2C", ",")
	revisions := strings.Split(revision, ",")
	for i, escaped := range revisions {
		revisions[i] = unescaper.Replace(escaped)
	}
	return revisions
}

// pinsEverything reports whether a revision fixes all that is rendered. An empty one does not, nor a joined one with an
// empty part.
func pinsEverything(revision string) bool {
	if !strings.Contains(revision, ",") {
		return revision != ""
	}
	return !slices.ContainsFunc(splitRevision(revision), func(part string) bool { return !pinsEverything(part) })
}
