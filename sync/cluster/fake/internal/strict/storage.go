package strict

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const requestedStorage = "spec.resources.requests.storage"

func defaultClaim(claim node) { defaultClaimSpec(claim.at("spec")) }

func defaultClaimSpec(spec node) {
	if mode := spec.at("volumeMode"); !mode.present() {
		mode.set("Filesystem")
	}
	roundAmounts(spec.all("resources.limits", "resources.requests"))
}

// admitClaim gives a new PersistentVolumeClaim the default StorageClass, and lets one grow only if its class allows that.
func admitClaim(w Write, old, claim node) error {
	name, expandable := claim.at("spec.storageClassName"), false
	for _, class := range w.Stored(schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}) {
		if !old.present() && !name.present() && class.GetAnnotations()["storageclass.kubernetes.io/is-default-class"] == "true" {
			name.set(class.GetName())
		}
		expandable = expandable || name.is(class.GetName()) && root(class).at("allowVolumeExpansion").isTrue()
	}
	mirrorDataSource(old.at("spec"), claim.at("spec"))
	claim.fill(object{"status.phase": "Pending"})
	grows := old.present() && claim.at(requestedStorage).quantity().Cmp(*old.at(requestedStorage).quantity()) > 0
	// A server asks about the class only once the update is valid.
	checkClaim(old, claim)
	if !grows || expandable || len(*claim.errs) > 0 {
		return nil
	}
	return apierrors.NewForbidden(corev1.Resource("persistentvolumeclaims"), w.Next.GetName(),
		errors.New("a claim can be resized only if its StorageClass exists and has allowVolumeExpansion"))
}

// mirrorDataSource gives dataSource and dataSourceRef each other's value. A dataSource alone is dropped unless it is a
// PersistentVolumeClaim or a VolumeSnapshot.
func mirrorDataSource(was, spec node) {
	source := spec.at("dataSource")
	group, kind := source.at("apiGroup"), source.at("kind")
	known := group.empty() && kind.is("PersistentVolumeClaim") || group.is("snapshot.storage.k8s.io") && kind.is("VolumeSnapshot")
	if !known && !spec.at("dataSourceRef").present() && !was.at("dataSource").present() {
		source.set(nil)
	}
	spec.fill(object{"dataSource": spec.at("dataSourceRef").clone(), "dataSourceRef": spec.at("dataSource").clone()})
}

var claimChecks = table{
	"accessModes":      needs(checkAccessModes),
	"dataSource":       checkDataSource,
	"dataSourceRef":    checkDataSource,
	"selector":         labelSelector,
	"storageClassName": optional(dnsSubdomain),
	"volumeMode":       oneOf("Block", "Filesystem"),
}

func checkDataSource(source node) {
	table{"apiGroup": optional(dnsSubdomain), "kind": required, "name": required}.apply(source)
	source.invalidIf(source.present() && source.at("apiGroup").empty() && !source.at("kind").is("PersistentVolumeClaim"),
		"must be a PersistentVolumeClaim if it has no apiGroup")
}

func checkClaimSpec(spec node) {
	claimChecks.apply(spec)
	sources := spec.all("dataSource", "dataSourceRef")
	spec.invalidIf(len(sources) == 2 && !sources[0].equals(sources[1]), "dataSource must match dataSourceRef")
	size := spec.at("resources.requests.storage").as(spec.at("resources").key("storage"))
	required(size)
	size.invalidIf(size.present() && size.quantity().Sign() <= 0, "must be greater than zero")
}

func checkAccessModes(modes node) {
	shared := []string{"ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce"}
	for _, mode := range modes.items() {
		oneOf(append(shared, "ReadWriteOncePod")...)(mode.as(modes))
	}
	mixed := slices.ContainsFunc(modes.items(), func(mode node) bool { return mode.is(shared...) })
	modes.forbiddenIf(mixed && slices.Contains(modes.texts("[]"), "ReadWriteOncePod"), "may not use ReadWriteOncePod with other access modes")
}

func checkClaim(old, claim node) {
	spec, was := claim.at("spec"), old.at("spec")
	checkClaimSpec(spec)
	if !old.present() {
		return
	}
	var mutable []string
	if old.at("status.phase").is("Bound") {
		mutable = []string{"resources.requests.storage", "volumeAttributesClassName"}
	}
	for _, setOnce := range []string{"volumeName", "storageClassName"} {
		if !was.at(setOnce).present() {
			mutable = append(mutable, setOnce)
		}
	}
	spec.forbiddenIf(!spec.equals(was, mutable...), "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	size := claim.at(requestedStorage)
	size.forbiddenIf(size.quantity().Cmp(*old.at(requestedStorage).quantity()) < 0 && size.quantity().Cmp(*old.at("status.capacity.storage").quantity()) <= 0,
		"field can not be less than status.capacity")
	immutable(was, spec.as(claim), "volumeMode")
}

// checkData refuses bad keys in a ConfigMap or Secret, and changes to one that is immutable. No error shows a value.
func checkData(old, obj node, fields ...string) {
	for _, name := range fields {
		for _, entry := range obj.at(name).entries() {
			entry.value = entry.name
			dataKey(entry)
		}
	}
	for _, name := range append(fields, "immutable") {
		obj.at(name).forbiddenIf(old.at("immutable").isTrue() && !reflect.DeepEqual(obj.at(name).value, old.at(name).value),
			"field is immutable when `immutable` is set")
	}
}

func (n node) bytes() []byte {
	decoded, _ := base64.StdEncoding.DecodeString(n.text()) // Decoding the Go type has validated it.
	return decoded
}

func checkSize(at node, texts, binaries []node) {
	size := 0
	for _, entry := range texts {
		size += len(entry.text())
	}
	for _, entry := range binaries {
		size += len(entry.bytes())
	}
	if size > corev1.MaxSecretSize {
		at.add(field.TooLong(at.path, "", corev1.MaxSecretSize))
	}
}

func checkConfigMap(old, obj node) {
	checkData(old, obj, "data", "binaryData")
	checkSize(obj.at(""), obj.at("data").entries(), obj.at("binaryData").entries())
	for _, entry := range obj.at("data").entries() {
		entry.value = entry.name
		entry.invalidIf(obj.at("binaryData").key(entry.name).present(), "duplicate of key present in binaryData")
	}
}

func defaultSecret(secret node) { secret.fill(object{"type": "Opaque"}) }

func checkSecret(old, secret node) {
	data := secret.at("data")
	checkData(old, secret, "data")
	checkSize(data, nil, data.entries())
	immutable(old, secret, "type")
	needKeys := func(keys ...string) {
		for _, key := range keys {
			_, found := data.fields()[key]
			data.key(key).requiredIf(!found, "")
		}
	}
	needJSON := func(key string) {
		needKeys(key)
		if entry := data.key(key); entry.present() && json.Unmarshal(entry.bytes(), &object{}) != nil {
			entry.add(field.Invalid(entry.path, field.OmitValueType{}, "must be a JSON object"))
		}
	}
	switch corev1.SecretType(secret.at("type").text()) {
	case corev1.SecretTypeBasicAuth:
		if len(data.all(corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)) == 0 {
			needKeys(corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeDockercfg:
		needJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		needJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeServiceAccountToken:
		required(secret.at("metadata.annotations").key(corev1.ServiceAccountNameKey))
	case corev1.SecretTypeSSHAuth:
		required(data.key(corev1.SSHAuthPrivateKey))
	case corev1.SecretTypeTLS:
		needKeys(corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	}
}
