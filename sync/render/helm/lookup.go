package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/lru"

	"github.com/syncline-io/syncline/sync/render"
)

const (
	// maxQuestions bounds the runs of Helm in one render.
	maxQuestions        = 100
	maxRememberedCharts = 1024
)

// askedBefore has the calls of lookup and tpl made by the charts that were rendered last, by the digest of their inputs. It
// holds no answers, and only saves runs: renderers are often made anew for each render.
var askedBefore = lru.New(maxRememberedCharts)

// renderWithLookups renders a chart that calls lookup. It reads the cluster each time, and runs Helm only if an answer is new.
func (j *job) renderWithLookups(ctx context.Context, req render.Request) (render.Result, error) {
	inputs := j.digest()
	j.answers = answers{}
	// A failure to repeat an earlier lookup is an error only if the chart still makes that call.
	failures := map[question]error{}
	if before, ok := askedBefore.Get(inputs); ok {
		for _, q := range before.([]question) {
			failures[q] = j.answer(ctx, q)
		}
	}
	for range maxQuestions + 1 {
		result, err := j.renderCached(ctx, req)
		q, asks := errors.AsType[question](err)
		if !asks {
			askedBefore.Add(inputs, slices.Collect(maps.Keys(j.answers)))
			if len(j.answers) > maxQuestions {
				askedBefore.Remove(inputs)
			}
			return result, err
		}
		if err = failures[q]; err == nil {
			err = j.answer(ctx, q)
		}
		if err != nil {
			return render.Result{}, fault(j.dir, j.withoutSecrets(fmt.Errorf("lookup: %w", err)))
		}
	}
	return render.Result{}, fault(j.dir, fmt.Errorf("limit exceeded: more than %d different calls of lookup: look up a list in place of its items", maxQuestions))
}

func (j *job) answer(ctx context.Context, q question) error {
	if _, isText := q.text(); isText {
		j.answers[q] = nil
		return nil
	}
	asked, err := q.query()
	if err != nil {
		return err
	}
	found, err := j.clusterReader().read(ctx, asked)
	if err == nil {
		j.answers[q] = found
		j.noteSecrets(found)
	}
	return err
}

// probe runs Helm to find out whether the chart really calls lookup, which is often only in a library's unused helpers. If
// it does not, the output is that of an ordinary run.
func (j job) probe(ctx context.Context) (output []byte, looksUp bool) {
	j.answers = answers{}
	for range maxQuestions {
		output, err := j.output(ctx)
		q, asks := errors.AsType[question](err)
		if _, isText := q.text(); !asks || !isText {
			return output, err != nil
		}
		j.answers[q] = nil
	}
	return nil, true
}

// lookedUp returns those of the manifests that the chart has asked for by name, and whether all were found.
func (j *job) lookedUp(manifests []render.Manifest) (asked []render.Manifest, allExist bool) {
	allExist = true
	for q, found := range j.answers {
		wanted, _ := q.query() // A text for tpl gives an empty query, which matches nothing.
		for _, m := range manifests {
			if obj := m.Object; obj.GetKind() == wanted.kind && obj.GetName() == wanted.name && (obj.GetNamespace() == "" || obj.GetNamespace() == wanted.namespace) {
				asked, allExist = append(asked, m), allExist && len(found) > 0
			}
		}
	}
	return asked, allExist
}
