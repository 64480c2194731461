package helm_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

func TestARepositoryThatIsDownOrBusyIsAnOutage(t *testing.T) {
	server := sourcetest.New(t)
	for code, isOutage := range map[int]bool{http.StatusServiceUnavailable: true, http.StatusTooManyRequests: true, http.StatusForbidden: false} {
		server.Handle("/index.yaml", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }))
		_, err := helm.Repository{URL: server.URL}.Index(t.Context())
		require.ErrorContains(t, err, http.StatusText(code))
		assert.Equal(t, isOutage, errors.Is(err, render.ErrUnreachable), code)
	}
}
