package diff

import (
	"fmt"
	"slices"
	"strings"
)

// Remedy is what a user can do about a difference that another field manager causes.
type Remedy string

// The remedies.
const (
	// RemedyRemoveField is to remove the field from the manifest, because a controller is meant to set it.
	RemedyRemoveField Remedy = "RemoveField"
	// RemedyIgnore is to add the ignore rule in [Advice.Rule].
	RemedyIgnore Remedy = "Ignore"
	// RemedySync is to undo a manual edit with a sync, or else to copy the edit into the manifest.
	RemedySync Remedy = "Sync"
)

// Advice says what to do about the changes of one other field manager.
type Advice struct {
	Remedy  Remedy   `json:"remedy"`
	Manager string   `json:"manager"`
	Paths   []string `json:"paths"`
	Message string   `json:"message"`
	// Rule is the ignore rule to add. It is set only for RemedyIgnore.
	Rule *IgnoreRule `json:"rule,omitempty"`
}

func (in *input) advise(changes []Change) (all []Advice) {
	for _, change := range changes {
		owner := change.Owner
		if owner == nil || change.Cause == CauseManifest || owner.Manager == in.Manager ||
			change.Cause == "" && owner.Manager == kubectlApply {
			continue
		}
		remedy := remedyFor(change)
		i := slices.IndexFunc(all, func(a Advice) bool { return a.Manager == owner.Manager && a.Remedy == remedy })
		if i < 0 {
			i, all = len(all), append(all, in.newAdvice(remedy, owner.Manager))
		}
		all[i].Paths = append(all[i].Paths, change.Path)
	}
	return all
}

func remedyFor(change Change) Remedy {
	switch manager := change.Owner.Manager; {
	case strings.HasPrefix(manager, "kubectl") || manager == "k9s":
		return RemedySync
	case change.Path == "/spec/replicas" && change.Owner.Subresource == "scale":
		return RemedyRemoveField
	default:
		return RemedyIgnore
	}
}

func (in *input) newAdvice(remedy Remedy, manager string) Advice {
	advice := Advice{Remedy: remedy, Manager: manager}
	switch remedy {
	case RemedySync:
		advice.Message = fmt.Sprintf("edited by hand (%s): sync to undo that, or copy it into the manifest", manager)
	case RemedyRemoveField:
		advice.Message = fmt.Sprintf("remove replicas from the manifest: an autoscaler (%s) owns it", manager)
	default:
		advice.Message = fmt.Sprintf("if %s is meant to change this, add the ignore rule and set RespectIgnoreDifferences=true", manager)
		advice.Rule = &IgnoreRule{
			Group: in.normalizer.gvk.Group, Kind: in.normalizer.gvk.Kind, Name: in.Live.GetName(), Namespace: in.Live.GetNamespace(),
			ManagedFieldsManagers: []string{manager},
		}
	}
	return advice
}
