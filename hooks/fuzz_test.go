package hooks_test

import (
	"maps"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/hooks"
)

func FuzzAnnotationsMeanTheSameSpeltOut(f *testing.F) {
	f.Add("-1", "PreSync, PostSync,PreSync", "HookFailed", "", "", "")
	f.Add("", "PostDelete", "", "5", "pre-install,pre-upgrade,test", "hook-succeeded")
	f.Add("1.5", "Skip", "Never", "2147483648", "crd-install", ",")
	f.Fuzz(func(t *testing.T, wave, hook, policy, weight, helmHook, helmPolicy string) {
		annotations := map[string]string{
			hooks.WaveAnnotation: wave, hooks.HookAnnotation: hook, hooks.DeletePolicyAnnotation: policy,
			"helm.sh/hook-weight": weight, "helm.sh/hook": helmHook, "helm.sh/hook-delete-policy": helmPolicy,
		}
		maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
		spec, err := hooks.Parse(annotations)
		require.False(t, spec.Hook && spec.Skip)
		require.Equal(t, spec.Hook, len(spec.DeletePolicies) > 0)
		if err != nil {
			require.Regexp(t, `^annotation (argocd\.argoproj\.io|helm\.sh)/`, err.Error())
			return
		}
		if len(spec.Phases) == 0 {
			return
		}
		again, err := hooks.Parse(map[string]string{
			hooks.WaveAnnotation: strconv.Itoa(spec.Wave), hooks.HookAnnotation: commaSeparated(spec.Phases),
			hooks.DeletePolicyAnnotation: commaSeparated(spec.DeletePolicies),
		})
		require.NoError(t, err)
		require.Equal(t, spec, again)
	})
}

func commaSeparated[T ~string](items []T) (list string) {
	for _, item := range items {
		list += string(item) + ","
	}
	return list
}
