package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	gosync "sync"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// This file reads the files and directories that hold Argo CD's documents.

// fileContents has the files that have been read, by name. A pipe can be read only once, and several flags may name it.
type fileContents map[string][]byte

func (s *session) globalProjects(ctx context.Context) (all []argocd.Project, err error) {
	for _, file := range s.flags.globalProjectFiles {
		projects, fileErr := parseFile(ctx, file, layerProject, s.contents, argocd.ParseProjects)
		all, err = append(all, projects...), errors.Join(err, fileErr)
	}
	return all, err
}

func parseFile[T any](ctx context.Context, file string, layer sync.Layer, contents fileContents, parse func(string, []byte) ([]T, error)) ([]T, error) {
	if file == "" {
		return nil, nil
	}
	if _, read := contents[file]; !read {
		data, err := unlessCancelled(ctx, func() ([]byte, error) { return readFileUpTo(file, argocd.MaxSize) })
		if ctx.Err() != nil {
			return nil, abandoned(ctx, file)
		}
		if err != nil {
			return nil, &sync.Error{Layer: layer, Code: sync.ErrInvalidInput, Origin: render.Origin{File: file}, Err: err}
		}
		contents[file] = data
	}
	documents, err := parse(file, contents[file])
	if err != nil {
		return nil, &sync.Error{Layer: layer, Code: sync.ErrInvalidInput, Err: err}
	}
	return documents, nil
}

// applicationDocuments returns the documents of --application, which diff --base may have read from Git.
func (s *session) applicationDocuments(ctx context.Context) ([]argocd.Document, error) {
	switch file := s.flags.applicationFile; {
	case s.head.versioned:
		return s.head.documents, nil
	case isDirectory(file):
		return s.documentsOfDirectory(ctx)
	default:
		return parseFile(ctx, file, layerApplication, s.contents, argocd.ParseDocuments)
	}
}

func isProject(doc argocd.Document) bool { return doc.Kind() == argocd.KindProject }

func (f *flags) lacksApplications() error {
	return usageError("%s has no Application and no ApplicationSet%s", f.applicationFile,
		choose("", ": -R also reads its subdirectories", isDirectory(f.applicationFile) && !f.dir.Recurse))
}

// documentReader returns a function that reads --application and --project anew, unless they are pipes.
func (s *session) documentReader() func(context.Context) ([]argocd.Document, error) {
	f, contents := &s.flags, s.contents
	var mu gosync.Mutex
	return func(ctx context.Context) (documents []argocd.Document, err error) {
		mu.Lock()
		defer mu.Unlock()
		for file := range contents {
			if isRegular(file) {
				delete(contents, file)
			}
		}
		documents, err = s.applicationDocuments(ctx)
		if err == nil && !s.head.versioned && !slices.ContainsFunc(documents, func(doc argocd.Document) bool { return !isProject(doc) }) {
			err = f.lacksApplications()
		}
		projects, projectErr := parseFile(ctx, f.projectFile, layerProject, contents, argocd.ParseDocuments)
		projects = slices.DeleteFunc(projects, func(doc argocd.Document) bool { return !isProject(doc) })
		if f.projectFile != "" && len(projects) == 0 {
			projectErr = cmp.Or(projectErr, usageError("%s has no AppProject", f.projectFile))
		}
		if f.projectFile == f.applicationFile { // The documents have them, perhaps of another revision.
			projects = nil
		}
		return append(projects, documents...), errors.Join(err, projectErr)
	}
}

// documentSession returns a session whose PATH is the value of --application, and the options to render it with.
// It has none of the flags that change the application's own source.
func (s *session) documentSession() (*session, source.Options) {
	local := &session{env: s.env, flags: s.flags, console: s.console, cache: s.cache}
	given := s.flags.source
	local.flags.path, local.flags.elsewhere = s.flags.applicationFile, slices.Concat(helmFlags, kustomizeFlags)
	local.flags.source = sourceFlags{fetch: given.fetch, lookup: given.lookup, builds: given.builds}
	local.flags.app = sync.App{Name: "applications", Namespace: cmp.Or(s.flags.argoNamespace, "argocd")}
	options := local.sourceOptions()
	options.Credentials = s.credentials
	return local, options
}

// documentsOfDirectory renders --application as a PATH would be, so it may be a kustomization or a chart.
func (s *session) documentsOfDirectory(ctx context.Context) (documents []argocd.Document, err error) {
	local, options := s.documentSession()
	result, err := local.renderDirectory(ctx, render.Request{Time: s.env.clock.Now()}, options)
	if err != nil {
		return nil, &sync.Error{Layer: layerApplication, Code: sync.ErrInvalidInput, Err: err}
	}
	found := documentsAmong(result.Manifests)
	if hasAny(s.flags.applicationFile, toolFiles...) {
		return found, nil
	}
	// Parse plain files again from their text, which shows more faults, such as a field that is given twice.
	for _, doc := range slices.CompactFunc(found, func(a, b argocd.Document) bool { return a.Origin.File == b.Origin.File }) {
		parsed, fileErr := parseFile(ctx, doc.Origin.File, layerApplication, fileContents{}, argocd.ParseDocuments)
		documents, err = append(documents, parsed...), errors.Join(err, fileErr)
	}
	return documents, err
}

func documentsAmong(manifests []render.Manifest) (documents []argocd.Document) {
	for _, m := range manifests {
		if doc := (argocd.Document{Manifest: m}); doc.Kind() != "" {
			documents = append(documents, doc)
		}
	}
	return documents
}
