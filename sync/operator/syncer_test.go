package operator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

func TestOnlyAnAuthorsChangeWakesTheReconciler(t *testing.T) {
	wakes := func(changed metav1.ObjectMeta) bool {
		return byAuthors().Update(event.UpdateEvent{ObjectOld: &metav1.PartialObjectMetadata{}, ObjectNew: &metav1.PartialObjectMetadata{ObjectMeta: changed}})
	}
	assert.False(t, wakes(metav1.ObjectMeta{ResourceVersion: "2", Finalizers: []string{"example.com/delete"}}))
	assert.True(t, wakes(metav1.ObjectMeta{Generation: 2}))
	assert.True(t, wakes(metav1.ObjectMeta{Annotations: map[string]string{"example.com/sync": "1"}}))
	assert.True(t, wakes(metav1.ObjectMeta{Labels: map[string]string{"shard": "a"}}))
}
