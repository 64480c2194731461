package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

// versionDocument is what the Go toolchain has recorded of the build.
type versionDocument struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	remarks
}

func buildVersion() *versionDocument {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	doc := &versionDocument{Version: cmp.Or(info.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			doc.Commit = setting.Value
		}
	}
	return doc
}

func (d *versionDocument) String() string {
	return fmt.Sprintf("%s (%s, %s)", d.Version, d.Go, d.Platform)
}

func (*session) version(context.Context) (report, error) {
	doc := buildVersion()
	return report{document: doc, text: text{{{plain, "syncline version " + doc.String()}}}}, nil
}
