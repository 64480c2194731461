package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// download returns the archive of a chart's version in a Helm repository, or in the OCI registry that its index points to.
func (o Options) download(ctx context.Context, repository helm.Repository, release helm.ChartVersion) (found helm.Archive, err error) {
	found.Version = release.Version
	if len(release.URLs) == 0 || schemeOf(release.URLs[0]) != "oci" {
		found.Data, err = repository.Download(ctx, release)
	} else if found.Data, err = o.pullRelease(ctx, release); err != nil {
		err = fmt.Errorf("the index leads to %s: %w", redact.URL(release.URLs[0]), err)
	}
	return found, err
}

// pullRelease pulls a chart that an index lists as oci://HOST/NAME, which may end in :TAG, in @DIGEST or in both.
func (o Options) pullRelease(ctx context.Context, release helm.ChartVersion) ([]byte, error) {
	location := strings.TrimSpace(release.URLs[0])
	end := strings.LastIndex(location, "/")
	chart, digest, _ := strings.Cut(location[end+1:], "@")
	chart, tag, _ := strings.Cut(chart, ":")
	if end <= len(ociPrefix) {
		return nil, errMalformedURL
	}
	// A project's sourceRepos may list the charts' common prefix, as a dependency names it, or this one chart.
	via, err := o.open(ctx, location[:end])
	if isUnlisted(err) {
		via, err = o.open(ctx, location[:end+1]+chart)
		chart = ""
	}
	if err != nil {
		return nil, err
	}
	r := via.registry(chart)
	version, err := r.resolve(ctx, cmp.Or(digest, tag, release.Version))
	if err != nil {
		return nil, err
	}
	found, err := r.chart(ctx, version.String())
	if err != nil {
		return nil, err
	}
	// The digest in such an index may be the archive's or the manifest's.
	listed := "sha256:" + strings.TrimPrefix(strings.ToLower(release.Digest), "sha256:")
	if release.Digest != "" && listed != version.Digest && listed != fmt.Sprintf("sha256:%x", sha256.Sum256(found.Data)) {
		return nil, errors.New("the downloaded chart does not have the digest that the repository's index gives")
	}
	return found.Data, nil
}
