package autosync

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// The history's Secret has a key for each entry, which is the ID of its operation. Two writers may pick the same entry ID,
// but never the same operation ID.
const (
	secretKind = "Secret"
	secretType = "syncline.io/history"
)

func (s clusterStore) LoadSecret(ctx context.Context, entry Entry) (Secret, error) {
	obj, err := s.getSecret(ctx)
	if err != nil {
		return nil, err
	}
	if obj != nil {
		text, _, _ := unstructured.NestedString(obj.Object, "data", entry.Operation)
		if secret, err := base64.StdEncoding.DecodeString(text); err == nil && len(secret) > 0 {
			return secret, nil
		}
	}
	return nil, fmt.Errorf("the Secret %s/%s is %w: it is gone, or lacks the key %s", s.inventory.Namespace, s.name, ErrUnusableHistory, entry.Operation)
}

func (s clusterStore) getSecret(ctx context.Context) (*unstructured.Unstructured, error) {
	obj, err := s.get(ctx, secretKind, s.name)
	if obj != nil && obj.Object["type"] != secretType {
		return nil, fmt.Errorf("%s: %w: its type is not %s; rename it", cluster.KeyOf(obj), ErrUnusableHistory, secretType)
	}
	return obj, err
}

func (s clusterStore) addSecrets(ctx context.Context, inventory *unstructured.Unstructured, entries []Entry) error {
	added := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return len(e.Source.Secret) == 0 })
	if len(added) == 0 {
		return nil
	}
	obj, err := s.getSecret(ctx)
	if err != nil {
		return err
	}
	if obj != nil && s.isLeftOver(obj, inventory) {
		delete(obj.Object, "data")
	}
	obj = s.owned(obj, secretKind, inventory)
	obj.Object["type"] = secretType
	for _, entry := range added {
		if err := unstructured.SetNestedField(obj.Object, base64.StdEncoding.EncodeToString(entry.Source.Secret), "data", entry.Operation); err != nil {
			return fmt.Errorf("%s: %w: its data is no map", cluster.KeyOf(obj), ErrUnusableHistory)
		}
	}
	return withheld(obj, s.write(ctx, obj))
}

// dropSecrets removes only the keys of the entries that have gone: any other may be a concurrent writer's.
func (s clusterStore) dropSecrets(ctx context.Context, before, after []Entry) (err error) {
	gone := slices.DeleteFunc(slices.Clone(before), func(old Entry) bool {
		return !old.HasSecret || slices.ContainsFunc(after, func(e Entry) bool { return e.Operation == old.Operation })
	})
	for attempt := 0; len(gone) > 0 && attempt < saveAttempts; attempt++ {
		if err = s.dropKeys(ctx, gone); !errors.Is(err, ErrHistoryChanged) {
			break
		}
	}
	return err
}

func (s clusterStore) dropKeys(ctx context.Context, gone []Entry) error {
	obj, err := s.getSecret(ctx)
	if obj == nil {
		return err
	}
	data, _ := obj.Object["data"].(map[string]any)
	for _, entry := range gone {
		delete(data, entry.Operation)
	}
	if len(data) > 0 {
		return withheld(obj, s.write(ctx, obj))
	}
	err = s.cluster.Delete(ctx, cluster.DeleteRequest{
		GVK: coreKind(secretKind), Namespace: obj.GetNamespace(), Name: obj.GetName(),
		Options: metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}},
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ErrHistoryChanged
	}
	return withheld(obj, err)
}

// withheld keeps only the status of the server's answer about a Secret, as an admission webhook may quote its values.
func withheld(obj *unstructured.Unstructured, err error) error {
	if err == nil {
		return nil
	}
	var answer apierrors.APIStatus
	if errors.As(err, &answer) {
		status := answer.Status()
		err = &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: status.Status, Code: status.Code, Reason: status.Reason,
			Message: fmt.Sprintf("the server refused the write (%d %s)", status.Code, status.Reason),
		}}
	}
	return fmt.Errorf("%s: %w", cluster.KeyOf(obj), err)
}
