package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestResourceLimitsASyncAndAComparison(t *testing.T) {
	x, manifests := newTool(t), migrateHook+web(1)+configMap("a")
	x.expect(0, manifests, "sync --resource deployment/web")
	assert.NotNil(t, x.fake.Object(webKey))
	assert.Nil(t, x.fake.Object(migrateKey))
	assert.Nil(t, x.fake.Object(configMapKey("a")))

	assert.Contains(t, x.expect(0, manifests, "status --resource deployment/web").stdout, "Overall: Synced, Healthy")
	assert.Contains(t, x.expect(1, manifests, "status --resource configmap/a").stdout, "Overall: OutOfSync, Missing")
}
