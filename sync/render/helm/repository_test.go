package helm_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// archive packs the chart "shop", which shows its version and the value "env".
func archive(t *testing.T, version string, more files) []byte {
	t.Helper()
	all := files{
		"shop/Chart.yaml":           "apiVersion: v2\nname: shop\nversion: " + version,
		"shop/prod.yaml":            "env: prod",
		"shop/templates/probe.yaml": showing("probe", "list .Chart.Version .Values.env"),
	}
	maps.Copy(all, more)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	for name, text := range all {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}))
		_, err := writer.Write([]byte(text))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	require.NoError(t, zipper.Close())
	return packed.Bytes()
}

// serve serves files to those who have the password, which may be none.
func serve(t *testing.T, password string, served files) *httptest.Server {
	t.Helper()
	fileServer := http.FileServerFS(served.fs())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fileServer.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

// repository has these archives, by version, in the directory "stable". The index puts prefix before their names.
func repository(prefix string, archives map[string][]byte) files {
	served := files{"stable/index.yaml": "entries:\n  shop:\n"}
	for version, data := range archives {
		served["stable/"+version+".tgz"] = string(data)
		served["stable/index.yaml"] += fmt.Sprintf("  - {version: %s, digest: '%x', urls: ['%s%[1]s.tgz']}\n", version, sha256.Sum256(data), prefix)
	}
	return served
}

func TestRepositoryGivesTheHighestVersionInRangeOrTheOneAskedFor(t *testing.T) {
	archives := map[string][]byte{}
	for _, version := range []string{"1.2.0", "1.10.0", "2.0.0", "3.0.0-rc.1"} {
		archives[version] = archive(t, version, nil)
	}
	server := serve(t, "hunter2", repository("", archives))
	repo := helm.Repository{URL: server.URL + "/stable", Chart: "shop", Username: "me", Password: "hunter2"}
	latest, err := helm.FromRepository(repo, helm.Options{}).(render.Resolver).Resolve(t.Context(), render.Request{})
	require.NoError(t, err)
	assert.Equal(t, "2.0.0", latest)

	repo.Version = "1.*"
	r := helm.FromRepository(repo, helm.Options{ValueFiles: []helm.File{{Path: "prod.yaml"}}})
	assert.Equal(t, []any{"1.10.0", "prod"}, shownBy(t, r))
	pinned := mustRender(t, r, render.Request{Revision: "1.2.0"})
	assert.Equal(t, "1.2.0", pinned.Revision)
	assert.Equal(t, []string{"probe@shop/templates/probe.yaml"}, places(pinned))

	server.Close()
	assert.Equal(t, pinned, mustRender(t, r, render.Request{Revision: "1.2.0"}))
}

func TestCredentialsGoToAnotherHostOnlyIfAsked(t *testing.T) {
	archives := map[string][]byte{"1.0.0": archive(t, "1.0.0", nil)}
	for password, pass := range map[string]bool{"": false, "hunter2": true} {
		other := serve(t, password, repository("", archives))
		index := serve(t, "hunter2", repository(other.URL+"/stable/", archives))
		repo := helm.Repository{URL: index.URL + "/stable/", Chart: "shop", Password: "hunter2", PassCredentials: pass}
		assert.Equal(t, []any{"1.0.0", nil}, shownBy(t, helm.FromRepository(repo, helm.Options{})))
	}
}

func TestCredentialsFollowNoRedirectToAnotherHost(t *testing.T) {
	served := repository("", map[string][]byte{"1.0.0": archive(t, "1.0.0", nil)})
	store := serve(t, "", served)
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, store.URL+r.URL.Path, http.StatusFound)
	}))
	defer index.Close()
	repo := helm.Repository{URL: index.URL + "/stable", Chart: "shop", Password: "hunter2", PassCredentials: true}
	assert.Equal(t, []any{"1.0.0", nil}, shownBy(t, helm.FromRepository(repo, helm.Options{})))
}

func TestAnIndexMaySpellOutTheDefaultPort(t *testing.T) {
	server := serve(t, "hunter2", repository("http://charts.test:80/stable/", map[string][]byte{"1.0.0": archive(t, "1.0.0", nil)}))
	toServer := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}}
	repo := helm.Repository{URL: "http://charts.test/stable", Chart: "shop", Password: "hunter2", Transport: toServer}
	assert.Equal(t, []any{"1.0.0", nil}, shownBy(t, helm.FromRepository(repo, helm.Options{})))
}

func TestAnArchiveMayBeLabelledAsEncoded(t *testing.T) {
	served := repository("", map[string][]byte{"1.0.0": archive(t, "1.0.0", nil)})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		fmt.Fprint(w, served[r.URL.Path[1:]])
	}))
	defer server.Close()
	assert.Equal(t, []any{"1.0.0", nil}, shownBy(t, helm.FromRepository(helm.Repository{URL: server.URL + "/stable", Chart: "shop"}, helm.Options{})))
}

func TestRepositoryFailuresQuoteNoCredential(t *testing.T) {
	served := repository("", map[string][]byte{
		"1.0.0": archive(t, "1.0.0", nil), "2.0.0": archive(t, "2.0.0", files{"shop/../../a": ""}), "3.0.0": []byte("not an archive"),
	})
	served["stable/1.0.0.tgz"] = string(archive(t, "1.0.1", nil))
	url := strings.Replace(serve(t, "hunter2", served).URL, "//", "//me:hunter2@", 1) + "/stable?token=hunter2"
	for want, repo := range map[string]helm.Repository{
		"does not have the digest":   {URL: url, Chart: "shop", Version: "1.0.0"},
		"is outside the chart":       {URL: url, Chart: "shop", Version: "2.0.0"},
		"archive of version 3.0.0":   {URL: url, Chart: "shop"},
		`has no version "4.*"`:       {URL: url, Chart: "shop", Version: "4.*"},
		"neither a version nor":      {URL: url, Chart: "shop", Version: "main"},
		"other: the repository has":  {URL: url, Chart: "other"},
		"401 Unauthorized":           {URL: url, Chart: "shop", Password: "hunter2x"},
		"OCI registries are not sup": {URL: strings.Replace(url, "http", "oci", 1), Chart: "shop"},
	} {
		t.Run(want, func(t *testing.T) {
			message := failure(t, helm.FromRepository(repo, helm.Options{}))
			assert.Contains(t, message, want)
			assert.NotContains(t, message, "hunter2")
		})
	}
}
