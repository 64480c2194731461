package oci_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/oci"
	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render"
)

func open(server *sourcetest.Server, token string) *oci.Repository {
	return oci.Open(server.Host(), "shop", oci.Options{Token: token, PlainHTTP: true, Transport: server.Client().Transport, MaxSize: 1 << 10})
}

func TestAnAcceptedBearerTokenIsNotBlamedForAnotherFailure(t *testing.T) {
	server := sourcetest.New(t)
	server.RequireBearer("issued", server.TokenService("hunter2", "issued"))
	_, err := open(server, "issued").Resolve(t.Context(), "missing", false)
	assert.EqualError(t, err, "the registry has no such repository, tag or digest")
}

func TestAnErrorDoesNotQuoteASignedURL(t *testing.T) {
	server := sourcetest.New(t)
	digest := server.Push("shop", "latest", sourcetest.Layer{Type: sourcetest.ManifestsLayer, Content: "files"})
	server.Redirect("/v2/shop/blobs/"+sourcetest.Digest("files"), server.File("/stored", "cut")+"?signature=hunter2")
	_, err := open(server, "").Pull(t.Context(), digest)
	assert.EqualError(t, err, "mismatch Content-Length")
}

func TestARegistryThatIsDownIsAnOutage(t *testing.T) {
	server := sourcetest.New(t)
	server.Handle("/v2/shop/manifests/latest", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	_, err := open(server, "").Resolve(t.Context(), "latest", false)
	require.ErrorIs(t, err, render.ErrUnreachable)

	server.Close()
	_, err = open(server, "").Resolve(t.Context(), "latest", false)
	require.ErrorIs(t, err, render.ErrUnreachable)
}

func TestAnIndexIsCalledWhatItIs(t *testing.T) {
	server, index := sourcetest.New(t), `{"manifests": [{}]}`
	server.Manifest("shop", sourcetest.Digest(index), sourcetest.Digest(index), index)
	_, err := open(server, "").Pull(t.Context(), sourcetest.Digest(index))
	assert.ErrorContains(t, err, "is an index")
}

func TestAChartOfAnEarlyHelmIsPulled(t *testing.T) {
	server := sourcetest.New(t)
	layer, err := open(server, "").Pull(t.Context(), server.Push("shop", "1.0.0", sourcetest.Layer{Type: "application/tar+gzip", Content: "files"}))
	require.NoError(t, err)
	assert.Equal(t, oci.Layer{Data: []byte("files"), IsChart: true}, layer)
}
