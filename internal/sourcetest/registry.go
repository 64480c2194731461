package sourcetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// The types of layers.
const (
	ManifestsLayer  = "application/vnd.oci.image.layer.v1.tar+gzip"
	ChartLayer      = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	ProvenanceLayer = "application/vnd.cncf.helm.chart.provenance.v1.prov"

	manifestType = "application/vnd.oci.image.manifest.v1+json"
)

// Layer is a blob of an artifact.
type Layer struct{ Type, Content string }

// Push stores an artifact in a repository of the registry, under a tag that it may move. It returns the digest.
func (s *Server) Push(repository, tag string, layers ...Layer) string {
	described := make([]string, len(layers))
	for i, layer := range layers {
		s.File("/v2/"+repository+"/blobs/"+Digest(layer.Content), layer.Content)
		described[i] = fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, layer.Type, Digest(layer.Content), len(layer.Content))
	}
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "mediaType": %q, "layers": [%s]}`, manifestType, strings.Join(described, ", "))
	digest := Digest(manifest)
	s.Manifest(repository, tag, digest, manifest)
	s.Manifest(repository, digest, digest, manifest)

	s.mu.Lock()
	s.tags[repository] = append(s.tags[repository], tag)
	list, err := json.Marshal(map[string][]string{"tags": s.tags[repository]})
	s.mu.Unlock()
	require.NoError(s.t, err)
	s.File("/v2/"+repository+"/tags/list", string(list))
	return digest
}

// Manifest answers for a tag or a digest with a manifest, and says that it has a digest.
func (s *Server) Manifest(repository, reference, digest, manifest string) {
	s.Handle("/v2/"+repository+"/manifests/"+reference, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Content-Length", strconv.Itoa(len(manifest)))
		w.Header().Set("Docker-Content-Digest", digest)
		_, _ = w.Write([]byte(manifest))
	}))
}

// RequireLogin has the server take only one login, by basic authentication.
func (s *Server) RequireLogin(username, password string) {
	s.Guard(func(w http.ResponseWriter, r *http.Request) bool {
		gotUsername, gotPassword, _ := r.BasicAuth()
		return admit(w, gotUsername == username && gotPassword == password, `Basic realm="test"`, gotPassword)
	})
}

// RequireBearer has the registry take only one bearer token, and send clients to a realm for it.
func (s *Server) RequireBearer(token, realm string) {
	s.Guard(func(w http.ResponseWriter, r *http.Request) bool {
		given := r.Header.Get("Authorization")
		return admit(w, r.URL.Path == "/token" || given == "Bearer "+token, fmt.Sprintf(`Bearer realm=%q,service="test"`, realm), given)
	})
}

// TokenService gives out a token for a password at /token, and returns that realm.
func (s *Server) TokenService(password, token string) string {
	return s.Handle("/token", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); admit(w, given == password, `Basic realm="test"`, given) {
			_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
		}
	}))
}

// admit repeats what it refuses, as a careless server does.
func admit(w http.ResponseWriter, ok bool, challenge, given string) bool {
	if !ok {
		w.Header().Set("WWW-Authenticate", challenge)
		http.Error(w, fmt.Sprintf(`{"errors": [{"code": "UNAUTHORIZED", "message": %q}]}`, given), http.StatusUnauthorized)
	}
	return ok
}
