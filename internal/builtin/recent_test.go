package builtin_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/syncline-io/syncline/internal/builtin"
)

func TestWhichFieldsAnOlderServerMayLack(t *testing.T) {
	for _, tt := range []struct {
		in     any
		name   string
		recent bool
	}{
		{corev1.PodSpec{}, "hostUsers", false},
		{corev1.PodSpec{}, "resources", true},
		{corev1.Container{}, "resources", false},
		{corev1.Container{}, "restartPolicy", true},
		{corev1.Volume{}, "configMap", false},
		{corev1.Volume{}, "image", true},
		{corev1.ConfigMap{}, "kind", false},
		{storagev1.CSIDriverSpec{}, "attachRequired", true},
	} {
		field, exists := builtin.Fields(reflect.TypeOf(tt.in))[tt.name]
		require.True(t, exists, tt.name)
		assert.Equal(t, tt.recent, field.MayBeRecent(), "%T.%s", tt.in, tt.name)
	}
}
