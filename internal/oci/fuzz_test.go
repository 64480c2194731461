package oci_test

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/oci"
	"github.com/syncline-io/syncline/internal/revision"
	"github.com/syncline-io/syncline/internal/sourcetest"
)

const layerContent = "files"

// registry answers from memory, with one manifest for every tag and digest.
type registry struct {
	tags, manifest string
	requests       []*http.Request
}

func (r *registry) RoundTrip(req *http.Request) (*http.Response, error) {
	r.requests = append(r.requests, req)
	body := map[string]string{"tags": r.tags, "manifests": r.manifest, "blobs": layerContent}[path.Base(path.Dir(req.URL.Path))]
	return &http.Response{
		Request: req, StatusCode: http.StatusOK, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
		Header: http.Header{"Content-Type": {"application/json"}, "Docker-Content-Digest": {sourcetest.Digest(body)}},
	}, nil
}

func FuzzAReferenceStaysInItsRepositoryAndCanBePinned(f *testing.F) {
	manifest := fmt.Sprintf(`{"layers": [{"mediaType": %q, "digest": %q, "size": 5}]}`, sourcetest.ManifestsLayer, sourcetest.Digest(layerContent))
	f.Add("registry.invalid:5000/team/shop/", "^1.0", `{"tags": ["latest", "1.2", "v1.2.0", "1.3.0_build.1", "2.0.0-rc.1"]}`, manifest)
	f.Add("registry.invalid/shop", "v1+b@"+sourcetest.Digest(manifest), "", manifest)
	f.Add("registry.invalid/shop", "latest", "", `{"manifests": [{}], "layers": [null]}`)
	f.Add("registry.invalid/shop:1.0@", "4f2a~database.1a2b3c4d=1.1.0~.00000000=a,b", "", "")
	f.Fuzz(func(t *testing.T, location, wanted, tags, manifest string) {
		own, pins := revision.Cut(wanted)
		ownAgain, pinsAgain := revision.Cut(own + pins.String())
		require.Equal(t, own, ownAgain)
		require.Equal(t, pins, pinsAgain)

		host, name, err := oci.Locate(location)
		if err != nil {
			return
		}
		require.True(t, strings.HasSuffix(strings.TrimRight(location, "/"), "/"+name), "a part of the location was dropped")
		server := &registry{tags: tags, manifest: manifest}
		repository := oci.Open(host, name, oci.Options{Transport: server, MaxSize: 1 << 10})
		if version, err := repository.Resolve(t.Context(), wanted, len(tags)%2 == 0); err == nil {
			key := revision.Key(name, location, wanted)
			pinned := "4f2a" + revision.Pins{key: version.String()}.String()
			require.True(t, revision.Covers("4f2a", pinned))
			_, pins := revision.Cut(pinned)
			read, _ := oci.ParseVersion(pins[key])
			require.Equal(t, version, read)
			if layer, err := repository.Pull(t.Context(), version.Digest); err == nil {
				require.Equal(t, sourcetest.Digest(manifest), version.Digest)
				require.Equal(t, layerContent, string(layer.Data))
			}
		}
		for _, req := range server.requests {
			require.Equal(t, strings.TrimSuffix(host, ":"), req.URL.Host)
			require.Equal(t, "/v2/"+name, path.Dir(path.Dir(req.URL.Path)))
		}
	})
}
