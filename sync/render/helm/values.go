package helm

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/helmvalue"
	"github.com/syncline-io/syncline/internal/tree"
)

var (
	// validName has no "," or "=" but after a backslash: either would start another value.
	validName = regexp.MustCompile(`^([^,=\\]|\\.)+$`)
)

// addInput gives Helm data as a file under a name of ours, which keeps it off the command line and keeps Helm from
// reading the user's name as a list or a URL.
func (j *job) addInput(name string, data []byte) string {
	file := fmt.Sprintf("%s/%d.in", inputDir, len(j.inputNames))
	j.files[file], j.inputNames[file] = tree.File{Data: data}, name
	return file
}

func (j *job) addValues() (errs []error) {
	add := func(name string, data []byte) {
		j.values = append(j.values, data)
		j.flags = append(j.flags, "--values="+j.addInput(name, data))
	}
	files, errs := j.valueFiles()
	for _, file := range files {
		data, err := j.read(file)
		if err == nil {
			add(file.Path, data)
		} else if !j.opts.IgnoreMissingValueFiles || !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("values file: %w", err))
		}
	}
	errs = append(errs, j.reserveValuesFrom()...)
	if j.opts.Values != "" {
		add("Values", []byte(j.opts.Values))
	}
	return errs
}

func (j *job) locate(file File, dir string) (fs.FS, string) {
	fsys := j.fsys
	if file.FS != nil {
		fsys = file.FS
	}
	if file.FS != nil || path.IsAbs(file.Path) {
		dir = "."
	}
	return fsys, path.Join(dir, file.Path)
}

func (j *job) read(file File) ([]byte, error) {
	switch {
	case file.Content != nil:
		return file.Content, nil
	case strings.Contains(file.Path, "://"):
		return nil, errors.New("a URL is not fetched: put the file in the source")
	}
	fsys, name := j.locate(file, j.dir)
	if tree.IsBrokenLink(fsys, name) { // The link exists, so the file must not be ignored as missing.
		return nil, fmt.Errorf("%s %w", name, tree.ErrBrokenLink)
	}
	data, err := j.reader.ReadFile(fsys, name)
	if err == nil && tree.IsBlank(data) && !slices.Contains(j.empty, name) {
		j.empty = append(j.empty, name)
	}
	return data, err
}

func (j *job) addParameters() (errs []error) {
	parameters := slices.Clone(j.opts.Parameters)
	if j.opts.AsArgoCD { // Of two parameters with one name, Helm takes that of --set-string.
		parameters = slices.Concat(slices.DeleteFunc(slices.Clone(parameters), Parameter.isString), slices.DeleteFunc(parameters, Parameter.isTyped))
	}
	for _, p := range j.opts.FileParameters {
		data, err := j.read(p.File)
		if err != nil {
			errs = append(errs, fmt.Errorf("file parameter %q: %w", p.Name, err))
		}
		parameters = append(parameters, Parameter{Name: p.Name, Value: string(data), ForceString: true})
	}
	// Helm orders its flags by kind, so only the last parameter of each name is passed, to make sure that it wins.
	last := map[string]int{}
	for i, p := range parameters {
		last[p.Name] = i
	}
	for i, p := range parameters {
		switch {
		case !validName.MatchString(p.Name):
			name, _, _ := strings.Cut(p.Name, "=")
			errs = append(errs, fmt.Errorf(`parameter %q: a name is not empty, and has "," and "=" only after a backslash`, name))
		case last[p.Name] != i:
		case j.opts.AsArgoCD && i < len(j.opts.Parameters):
			j.addEscapedParameter(p)
		default:
			j.addParameter(p)
		}
	}
	return errs
}

func (p Parameter) isString() bool { return p.ForceString }
func (p Parameter) isTyped() bool  { return !p.ForceString }

// addEscapedParameter adds a parameter whose value is in the syntax of `helm --set`. A list is passed to Helm as it is. Any
// other value is unescaped here, to keep it off the command line.
func (j *job) addEscapedParameter(p Parameter) {
	items, isList := helmvalue.List(p.Value)
	if !isList {
		p.Value = helmvalue.Text(p.Value)
		p.ForceString = p.ForceString || strings.HasPrefix(p.Value, "{")
		j.addParameter(p)
		return
	}
	flag := "--set="
	if p.ForceString {
		flag = "--set-string="
	}
	j.flags, j.texts = append(j.flags, flag+p.Name+"="+p.Value), append(j.texts, items...)
}

func (j *job) addParameter(p Parameter) {
	switch {
	case p.ForceString:
	case slices.Contains([]string{"true", "false", "null"}, strings.ToLower(p.Value)):
		j.flags = append(j.flags, "--set="+p.Name+"="+p.Value)
		return
	case isWholeNumber(p.Value), helmvalue.IsPlainList(p.Value):
		j.flags = append(j.flags, "--set="+p.Name+"="+p.Value)
		j.texts = append(j.texts, strings.Split(strings.Trim(p.Value, "{}"), ",")...)
		return
	}
	j.flags = append(j.flags, "--set-file="+p.Name+"="+j.addInput("parameter "+p.Name, []byte(p.Value)))
	j.texts = append(j.texts, p.Value)
}

// isWholeNumber reports whether `helm --set` reads value as an integer. To Helm, "007" is text.
func isWholeNumber(value string) bool {
	_, err := strconv.ParseInt(value, 10, 64)
	return err == nil && (value == "0" || value[0] != '0')
}

func decodeValues(document []byte) (values []any) {
	for part := range strings.SplitSeq(string(document), "\n---") {
		var value any
		if yaml.Unmarshal([]byte(part), &value) == nil {
			values = append(values, value)
		}
	}
	return values
}
