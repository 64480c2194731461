package source

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/sync/render"
)

func (j *job) plugin() (render.Renderer, error) {
	command := j.opts.Plugins[j.spec.Plugin.Name]
	env, err := j.pluginEnv()
	if err != nil {
		return nil, err
	}
	return render.Command(render.CommandOptions{
		Args: command.Args, FS: j.files, Dir: j.dir(), Env: append(env, command.Env...),
		Timeout: command.Timeout, Limits: j.opts.Limits,
	}), nil
}

// pluginEnv returns a plugin's environment. Each name that a Spec chose gets a prefix, so that it cannot set PATH or the like.
func (j *job) pluginEnv() ([]string, error) {
	env := j.variables()
	env["KUBE_VERSION"], env["KUBE_API_VERSIONS"] = j.server.release, strings.Join(j.server.apis(), ",")
	for _, variable := range j.spec.Plugin.Env {
		env["ARGOCD_ENV_"+variable.Name] = env.expand(variable.Value)
	}
	parameters, err := json.Marshal(j.spec.Plugin.Parameters)
	if err != nil {
		return nil, err
	}
	env[variablePrefix+"PARAMETERS"] = string(parameters)
	for _, parameter := range j.spec.Plugin.Parameters {
		if parameter.String != nil {
			env[parameterVariable(parameter.Name)] = *parameter.String
		}
		for _, key := range slices.Sorted(maps.Keys(parameter.Map)) {
			env[parameterVariable(parameter.Name+"_"+key)] = parameter.Map[key]
		}
		for i, item := range parameter.Array {
			env[parameterVariable(parameter.Name+"_"+strconv.Itoa(i))] = item
		}
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list, nil
}

var notInVariableName = regexp.MustCompile(`[^A-Z0-9_]`)

func parameterVariable(name string) string {
	return "PARAM_" + notInVariableName.ReplaceAllString(strings.ToUpper(name), "_")
}
