package decide_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fixture"
)

func TestDecide(t *testing.T) {
	const (
		before, after = "ConfigMap a; data.k: before", "ConfigMap a; data.k: after"
		ours, hook    = "; app: shop", "; hook: PreSync"
		frozen        = "; immutable: true"
		binding       = "RoleBinding a; roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role}; roleRef.name: "
	)
	for name, c := range map[string]struct {
		desired, live, want string
		force               bool
	}{
		"missing":                   {desired: after, want: "Create by client-side apply"},
		"missing, server-side":      {desired: after + "; options: ServerSideApply=true", want: "Create by server-side apply"},
		"being deleted":             {desired: after, live: after + ours + fixture.Terminating, want: "Create by client-side apply"},
		"equal, without marks":      {desired: after, live: after, want: "Mark by client-side apply"},
		"different":                 {desired: after, live: before + ours, want: "Update by client-side apply"},
		"Replace":                   {desired: after + "; options: Replace=true", live: before + ours, want: "Replace by replace"},
		"Replace and Force":         {desired: after + "; options: Replace=true,Force=true", live: after + ours, want: "Recreate by delete and create"},
		"Force without need":        {desired: after, live: before + ours, force: true, want: "Update by client-side apply"},
		"Force, immutable":          {desired: after + frozen, live: before + frozen + ours, force: true, want: "Recreate by delete and create"},
		"Force, protected":          {desired: after + frozen, live: before + frozen + ours + "; helm: keep", force: true, want: "Update by client-side apply"},
		"Force, a rival's":          {desired: after + frozen, live: before + frozen + "; app: blog", force: true, want: "NotOwned"},
		"another role":              {desired: binding + "new", live: binding + "old" + ours, want: "Recreate by delete and create"},
		"too large to apply":        {desired: after + strings.Repeat("r", 1<<18), want: "InvalidInput"},
		"too large to recreate":     {desired: after + strings.Repeat("r", 1<<18) + hook, live: before + hook + ours, want: "InvalidInput"},
		"a history":                 {desired: "Secret syncline.history-blog", want: "NotOwned"},
		"hook that has run before":  {desired: after + hook, live: before + hook + ours, want: "Recreate by delete and create"},
		"hook over a stranger":      {desired: after + hook, live: before, want: "NotOwned"},
		"hook over another's claim": {desired: "PersistentVolumeClaim a" + hook, live: "PersistentVolumeClaim a", want: "Unchanged by "},
		"hook of this operation":    {desired: after + hook, live: after + "; metadata.annotations: {syncline.io/operation: op/PreSync}" + hook + ours, want: "Unchanged by "},
	} {
		t.Run(name, func(t *testing.T) {
			scene := fixture.Scene{Desired: texts{c.desired}, Request: desired.Request{Force: c.force}}
			if c.live != "" {
				scene.Others = texts{c.live}
			}
			e := scene.Open()
			d := e.Decide(e.Set.Targets[0])
			got := fmt.Sprintf("%s by %s", d.Action, d.Command)
			if blocker := d.Blocker(); blocker != nil {
				got = string(blocker.Code)
			}
			assert.Equal(t, c.want, got)
			assert.Empty(t, e.Cluster.Writes())
		})
	}
}

func TestDescribeOthersLeavesOutOursAndWhatKubernetesMakes(t *testing.T) {
	app := fixture.Scene{}.Open().App
	var contents []unstructured.Unstructured
	add := func(texts ...string) {
		for _, text := range texts {
			contents = append(contents, *fixture.Object(text))
		}
	}
	add("Secret a; app: shop", "ServiceAccount default", "ConfigMap kube-root-ca.crt", "Pod p; metadata.ownerReferences: [{controller: true}]")
	assert.Empty(t, app.DescribeOthers(contents, true))
	assert.Contains(t, app.DescribeOthers(contents, false), "not all of which could be listed")
	add("Secret theirs; app: blog")
	assert.Equal(t, "that also deletes Secret prod/theirs, which is not the application's", app.DescribeOthers(contents, true))
	add("Pod debug")
	assert.Contains(t, app.DescribeOthers(contents, false), "at least 2, such as Pod prod/debug")
}
