package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

const (
	foreignFactor = 20
	// sameMemory is how far two measurements of the same work lie apart.
	sameMemory = 1.1
)

func among(foreign int) string {
	return fmt.Sprintf("nothing changed, among %d foreign objects", foreign)
}

// foreign measures an unchanged sync before and after its namespace fills with the objects of others.
func (b *bench) foreign(ctx context.Context) error {
	all, count := b.chosen(subject), foreignFactor*b.objects
	if len(all) == 0 {
		return nil
	}
	namespace, err := b.newNamespace(ctx)
	if err != nil {
		return err
	}
	apps := map[contender]*app{}
	err = interleave(1, all, func(c contender) (err error) {
		if apps[c], err = b.newAppIn(namespace, c.name, mixed(b.objects)); err != nil {
			return err
		}
		return apps[c].syncAnew(ctx, c, "", worker.Create)
	})
	if err != nil {
		return err
	}
	for _, foreign := range []int{0, count} {
		if err := b.addForeign(ctx, namespace, foreign); err != nil {
			return err
		}
		err := interleave(b.repeats, all, func(c contender) error { return apps[c].syncAnew(ctx, c, among(foreign), worker.Keep) })
		if err != nil {
			return err
		}
	}
	for _, c := range all {
		b.judgeForeign(c, count)
	}
	return nil
}

func (b *bench) addForeign(ctx context.Context, namespace string, count int) error {
	objects := workload.Scope{Namespace: namespace, Prefix: "foreign"}.ConfigMaps(count)
	return worker.Each(count, func(i int) error {
		objects[i].SetLabels(map[string]string{"owner": "other"})
		_, err := workload.Resource(b.client, objects[i]).Create(ctx, objects[i], metav1.CreateOptions{})
		return err
	})
}

func (b *bench) judgeForeign(c contender, count int) {
	r, work := &b.results, among(count)
	growth := func(of metric) float64 { return r.median(work, c, of) / r.median(among(0), c, of) }
	r.judge(c, work+": requests against none", growth(requests), atMost(1, "x"))
	r.judge(c, work+": peak memory against none", growth(peak), atMost(sameMemory, "x"))
	r.judge(c, work+": allocation against none", growth(allocated), atMost(sameMemory, "x"))
}
