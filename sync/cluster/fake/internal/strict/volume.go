package strict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var volumeDefaults = map[string]object{
	"configMap":                    {"defaultMode": 0o644},
	"downwardAPI":                  {"defaultMode": 0o644},
	"downwardAPI.items[].fieldRef": {"apiVersion": "v1"},
	"hostPath":                     {"type": ""},
	"projected":                    {"defaultMode": 0o644},
	"projected.sources[].downwardAPI.items[].fieldRef": {"apiVersion": "v1"},
	"projected.sources[].serviceAccountToken":          {"expirationSeconds": 3600},
	"secret": {"defaultMode": 0o644},
}

func defaultVolume(volume node) {
	if len(sourcesOf(volume)) == 0 {
		volume.at("emptyDir").set(object{})
	}
	volume.fillAll(volumeDefaults)
	for _, spec := range volume.all("ephemeral.volumeClaimTemplate.spec") {
		defaultClaimSpec(spec)
	}
}

// sourceOrder is the order in which a server looks at a volume's sources. It refuses all but the first.
var sourceOrder = []string{"emptyDir", "hostPath", "secret", "nfs", "persistentVolumeClaim", "downwardAPI", "configMap", "projected", "csi", "ephemeral"}

func sourcesOf(volume node) []string {
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(volume.fields())), func(name string) bool { return name == "name" })
	rank := func(name string) uint { return uint(slices.Index(sourceOrder, name)) } // Any other source comes last.
	slices.SortStableFunc(rest, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return rest
}

var (
	fileMode = between(0, 0o777)
	keyFile  = table{"key": required, "path": filePath, "mode": fileMode}
)

var sourceChecks = map[string]table{
	"configMap":   {"name": required, "defaultMode": fileMode, "items[]": keyFile.apply},
	"csi":         {"driver": both(required, format(func(name string) []string { return validation.IsDNS1123Subdomain(strings.ToLower(name)) }))},
	"downwardAPI": {"defaultMode": fileMode, "items": checkDownwardFiles},
	"emptyDir":    {"sizeLimit": func(n node) { n.forbiddenIf(n.quantity().Sign() < 0, "must not be negative") }},
	"ephemeral":   {"volumeClaimTemplate": required, "volumeClaimTemplate.spec": checkClaimSpec},
	"hostPath": {
		"path": needs(noBacksteps),
		"type": oneOf("", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"),
	},
	"nfs": {
		"server": required,
		"path":   both(required, func(n node) { n.invalidIf(!strings.HasPrefix(n.text(), "/"), "must be an absolute path") }),
	},
	"persistentVolumeClaim": {"claimName": required},
	"projected":             {"defaultMode": fileMode, "sources": checkProjections},
	"secret":                {"secretName": required, "defaultMode": fileMode, "items[]": keyFile.apply},
}

// checkVolumes returns the valid volumes by name. A server lets no container mount the others.
func checkVolumes(volumes node) map[string]node {
	valid := map[string]node{}
	for _, volume := range volumes.items() {
		before, name := len(*volume.errs), volume.at("name")
		source := volume.onlyOne("volume type", sourcesOf(volume)...)
		sourceChecks[source.name].apply(source)
		needs(dnsLabel)(name)
		if valid[name.text()].present() {
			name.add(field.Duplicate(name.path, name.text()))
		}
		if len(*volume.errs) == before {
			valid[name.text()] = volume
		}
	}
	return valid
}

func filePath(path node) {
	needs(relativePath)(path)
	path.invalidIf(strings.HasPrefix(path.text(), ".."), "must not start with '..'")
}

func checkDownwardFiles(files node) {
	for _, file := range files.items() {
		file = file.as(*files.parent)
		table{"path": filePath, "mode": fileMode, "fieldRef": fieldReference(volumeFields)}.apply(file)
		switch ofPod, ofContainer := file.at("fieldRef"), file.at("resourceFieldRef"); {
		case ofPod.present():
			file.invalidIf(ofContainer.present(), "fieldRef and resourceFieldRef cannot both be specified")
		case !ofContainer.present():
			file.requiredIf(true, "one of fieldRef and resourceFieldRef is required")
		case ofContainer.at("containerName").empty():
			required(ofContainer.at("containerName"))
		default:
			checkResourceReference(ofContainer)
		}
	}
}

var projectionChecks = table{
	"configMap.items[]": keyFile.apply, "configMap.name": required,
	"secret.items[]": keyFile.apply, "secret.name": required,
	"downwardAPI.items":                     checkDownwardFiles,
	"serviceAccountToken.expirationSeconds": between(600, 1<<32),
}

func checkProjections(sources node) {
	volume, paths := *sources.parent, map[string]bool{}
	for _, source := range sources.items() {
		projectionChecks.apply(source)
		source.forbiddenIf(len(source.fields()) > 1, "may not specify more than 1 volume type per source")
		for _, path := range source.all("serviceAccountToken.path") {
			filePath(path.as(volume.at("path")))
		}
		for _, path := range source.texts("secret.items[].path", "configMap.items[].path", "downwardAPI.items[].path") {
			volume.invalidIf(path != "" && paths[path], "has two files with the path "+path)
			paths[path] = true
		}
	}
}

func checkMounts(container node, volumes map[string]node) {
	mounts, paths := container.at("volumeMounts"), map[string]bool{}
	for _, mount := range mounts.items() {
		name, path, expression := mount.at("name"), mount.at("mountPath"), mount.at("subPathExpr")
		required(name)
		if !volumes[name.text()].present() {
			name.add(field.NotFound(name.path, name.text()))
		}
		required(path)
		name.invalidIf(name.is(container.texts("volumeDevices[].name")...), "must not also be in volumeDevices")
		path.invalidIf(paths[path.text()], "must be unique")
		paths[path.text()] = true
		expression.invalidIf(expression.present() && mount.at("subPath").present(), "subPathExpr and subPath are mutually exclusive")
		mount = mount.as(mounts)
		table{"subPath": relativePath, "subPathExpr": relativePath, "mountPropagation": oneOf("Bidirectional", "HostToContainer", "None")}.apply(mount)
		propagation := mount.at("mountPropagation")
		propagation.forbiddenIf(propagation.is("Bidirectional") && !container.at("securityContext.privileged").isTrue(),
			"Bidirectional is available only to privileged containers")
	}
	for _, device := range container.all("volumeDevices[]") {
		name := device.at("name")
		table{"name": required, "devicePath": needs(noBacksteps)}.apply(device)
		name.invalidIf(name.is(mounts.texts("[].name")...), "must not also be in volumeMounts")
		if volume := volumes[name.text()]; volume.present() {
			name.invalidIf(len(volume.all("persistentVolumeClaim", "ephemeral")) == 0, "must be a claim or an ephemeral volume")
		} else {
			name.add(field.NotFound(name.path, name.text()))
		}
	}
}
