package builtin

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// settledPackages are the API versions whose changes since Kubernetes 1.26 are in lastOldField.
var settledPackages = []string{"core/v1", "apps/v1", "batch/v1", "rbac/v1", "networking/v1", "policy/v1", "autoscaling/v2"}

// lastOldField has, for each type that has gained fields since Kubernetes 1.26, the highest protobuf number that it had
// then. Numbers only grow, so this also covers the fields that later releases add to those types.
var lastOldField = map[string]int{
	"PodSpec": 39, "Container": 22, "EphemeralContainerCommon": 22, "PodSecurityContext": 10, "SecurityContext": 11,
	"Lifecycle": 2, "LifecycleHandler": 3, "HTTPGetAction": 5, "GRPCAction": 2, "EnvVarSource": 4, "PodAffinityTerm": 4,
	"PodResourceClaim": 2, "ResourceClaim": 1,
	"VolumeMount": 6, "VolumeSource": 29, "VolumeProjection": 4, "EmptyDirVolumeSource": 2, "SecretVolumeSource": 4,
	"ConfigMapVolumeSource": 4, "ProjectedVolumeSource": 2, "DownwardAPIVolumeSource": 2, "DownwardAPIVolumeFile": 4,
	"KeyToPath": 3, "ServiceAccountTokenProjection": 3,
	"PersistentVolumeSpec": 9, "PersistentVolumeClaimSpec": 8, "ServiceSpec": 22, "NodeSpec": 7, "JobSpec": 11, "HPAScalingRules": 3,
}

// MayBeRecent reports whether an API server that is older than the compiled-in types may lack the field.
func (f Field) MayBeRecent() bool { return f.recent }

func mayBeRecent(in reflect.Type, field reflect.StructField) bool {
	version, isAPI := strings.CutPrefix(in.PkgPath(), "k8s.io/api/")
	if last, grown := lastOldField[in.Name()]; isAPI && grown {
		return protobufNumber(field) > last
	}
	return isAPI && !slices.Contains(settledPackages, version)
}

func protobufNumber(field reflect.StructField) int {
	_, rest, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
	text, _, _ := strings.Cut(rest, ",")
	number, _ := strconv.Atoi(text) // a field without one counts as old
	return number
}
