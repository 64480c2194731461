package operator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

func TestOnlyAnAuthorsChangeWakesTheReconciler(t *testing.T) {
	s, held := &Syncer{}, []string{"example.com/delete"}
	s.kind.Group = "example.com"
	update := func(before, now metav1.ObjectMeta) bool {
		return s.byAuthors().Update(event.UpdateEvent{
			ObjectOld: &metav1.PartialObjectMetadata{ObjectMeta: before}, ObjectNew: &metav1.PartialObjectMetadata{ObjectMeta: now},
		})
	}
	wakes := func(changed metav1.ObjectMeta) bool { return update(metav1.ObjectMeta{}, changed) }
	assert.True(t, update(metav1.ObjectMeta{Finalizers: held}, metav1.ObjectMeta{}))
	assert.True(t, wakes(metav1.ObjectMeta{UID: "another"}))
	assert.False(t, wakes(metav1.ObjectMeta{ResourceVersion: "2", Finalizers: held}))
	assert.True(t, wakes(metav1.ObjectMeta{Generation: 2}))
	assert.True(t, wakes(metav1.ObjectMeta{Annotations: map[string]string{"example.com/sync": "1"}}))
	assert.True(t, wakes(metav1.ObjectMeta{Labels: map[string]string{"shard": "a"}}))
}
