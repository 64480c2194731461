package fault

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OfRequest classifies the error of a request to the cluster.
func OfRequest(layer Layer, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	switch conflicts := ConflictsIn(err); {
	case conflicts != nil:
		return New(layer, Conflict, conflicts)
	case meta.IsNoMatchError(err):
		return New(layer, KindNotServed, err)
	case IsRefusal(err):
		return New(layer, Refused, err)
	default:
		return New(layer, Unavailable, err)
	}
}

// lastingInternalErrors are the messages with which the server reports an object's own fault as an internal error: a
// server-side apply that does not fit the schema, and an object that is too large for etcd.
var lastingInternalErrors = []string{
	"failed to create typed patch object", "failed to create typed live object", "request is too large", "message larger than max",
}

// IsBrokenWebhook reports whether a request has failed because the server could not call an admission or conversion
// webhook. Such a failure may be temporary, and it shows that the server itself is working.
func IsBrokenWebhook(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook"))
}

// IsRefusal reports whether the server has rejected a request, and would reject it again if it were retried.
func IsRefusal(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return false
	}
	switch status := answer.Status(); status.Code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return false
	case http.StatusInternalServerError:
		return slices.ContainsFunc(lastingInternalErrors, func(text string) bool { return strings.Contains(status.Message, text) })
	case http.StatusNotImplemented:
		return true
	default:
		return status.Code >= http.StatusBadRequest && status.Code < http.StatusInternalServerError
	}
}

// LacksRight reports whether the authorizer refused a request. Admission and quotas refuse with the same status.
func LacksRight(err error) bool {
	return apierrors.IsForbidden(err) && authorizersWords.MatchString(err.Error())
}

var authorizersWords = regexp.MustCompile(`cannot \w+ resource `)

// IsByAdmission reports whether an admission webhook or policy has refused a request.
func IsByAdmission(err error) bool {
	return strings.Contains(err.Error(), "admission webhook") || strings.Contains(err.Error(), "AdmissionPolicy")
}

// IsOwnFault reports whether the server's own validation has refused an object, for a reason that depends on no other object.
func IsOwnFault(err error) bool {
	return (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !IsByAdmission(err) && !strings.Contains(err.Error(), "already allocated")
}

// NamesImmutableField reports whether the server says that a field cannot be changed in place.
func NamesImmutableField(err error) bool { return immutableWords.MatchString(err.Error()) }

var immutableWords = regexp.MustCompile(`immutable|may not change|cannot change|updates to .* are forbidden|may not be changed|can not be less than`)

// Causes returns the details of the server's error, such as the fields that are invalid.
func Causes(err error) []metav1.StatusCause {
	var answer apierrors.APIStatus
	if errors.As(err, &answer) && answer.Status().Details != nil {
		return answer.Status().Details.Causes
	}
	return nil
}

// FieldConflict is a field and the manager that owns it.
type FieldConflict struct {
	Field   string
	Manager string
}

// Conflicts is the error of a server-side apply that would take other managers' fields.
type Conflicts []FieldConflict

// Error lists the fields with their managers.
func (conflicts Conflicts) Error() string {
	parts := make([]string, len(conflicts))
	for i, c := range conflicts {
		parts[i] = c.Field + " is owned by " + strconv.Quote(c.Manager)
	}
	return strings.Join(parts, ", ") + ": remove the fields from the manifest, or take them with ForceConflicts=true"
}

// ConflictsIn returns the conflicts that the server's error names, or nil.
func ConflictsIn(err error) (conflicts Conflicts) {
	for _, cause := range Causes(err) {
		if cause.Type != metav1.CauseTypeFieldManagerConflict {
			continue
		}
		manager := strings.TrimPrefix(cause.Message, "conflict with ")
		if quoted, err := strconv.QuotedPrefix(manager); err == nil {
			manager, _ = strconv.Unquote(quoted)
		}
		conflicts = append(conflicts, FieldConflict{Field: cause.Field, Manager: manager})
	}
	return conflicts
}
