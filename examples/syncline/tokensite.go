package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/render/source"
)

// This file chooses the one server that gets the token.

func (s *session) hasToken() bool {
	return s.flags.credentials.tokenFile != "" || s.env.getenv(tokenVariable) != ""
}

// warnOfWithheldToken warns that the token is not sent to a repository that only the history names.
func (s *session) warnOfWithheldToken(specs []source.Spec) {
	if s.hasToken() && s.tokenSite() == "" && slices.ContainsFunc(specs, func(spec source.Spec) bool { return siteOf(spec.RepoURL) != "" }) {
		s.warn(sync.Warning{Message: "the token is not sent to a repository that only the history names: give --repo if it is needed"})
	}
}

// tokenSite returns the only server that gets the token: the server of --repo-token-for or --repo, or else of the
// Application's first source that is not a chart, or else of its first chart. Other sources and dependencies may belong to
// anybody, and the history is only as trustworthy as its namespace.
func (s *session) tokenSite() string {
	specs := s.application.Sources
	if given := cmp.Or(s.flags.credentials.tokenFor, s.flags.source.repo); given != "" || len(specs) == 0 {
		return siteOf(given)
	}
	return siteOfSource(specs[max(0, slices.IndexFunc(specs, func(spec source.Spec) bool { return spec.Chart == "" }))])
}

func siteOfSource(spec source.Spec) string {
	if spec.Chart != "" && !strings.Contains(spec.RepoURL, "://") {
		return siteOf(registryScheme + strings.TrimSpace(spec.RepoURL))
	}
	return siteOf(spec.RepoURL)
}

// aimToken gives the token to the documents' one server, unless a flag has chosen.
func (s *session) aimToken(documents []argocd.Document) {
	if s.tokenSite() != "" || !s.hasToken() {
		return
	}
	if s.flags.credentials.tokenFor = soleSite(documents); s.tokenSite() == "" {
		s.warn(sync.Warning{Message: "the token is sent nowhere, as the documents do not show which server it is for: give --repo-token-for"})
	}
}

// soleSite returns the one Git server that the documents name, or else the one server of all their sources, or else "".
func soleSite(documents []argocd.Document) string {
	var sites []string
	for _, followed := range fleet.References(documents) {
		if site := siteOf(followed.Repository); site != "" {
			sites = append(sites, site)
		}
	}
	if len(sites) == 0 {
		sites = sitesOfSources(documents)
	}
	if sites = slices.Compact(sites); len(sites) != 1 {
		return ""
	}
	return sites[0]
}

// sitesOfSources returns the server of every source. It returns none if an ApplicationSet or a fault may hide one.
func sitesOfSources(documents []argocd.Document) (sites []string) {
	for _, doc := range slices.DeleteFunc(slices.Clone(documents), isProject) {
		app, err := doc.Application()
		if err != nil {
			return nil
		}
		for _, spec := range app.Sources {
			sites = append(sites, siteOfSource(spec))
		}
	}
	return sites
}
