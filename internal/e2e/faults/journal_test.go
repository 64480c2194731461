package faults

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The activities of a claim, and the time after which it lapses. The server's clock tells that only to the second.
const (
	running = "Running"
	ended   = "Ended"
	lapse   = 29 * time.Second
)

type claim struct{ Operation, Holder, Activity string }

// claimIn returns the zero claim for any JSON but that of a claimed inventory.
func claimIn(object []byte) (c claim) {
	var inventory struct{ BinaryData map[string][]byte }
	if json.Unmarshal(object, &inventory) != nil || json.Unmarshal(inventory.BinaryData["claim.json"], &c) != nil {
		return claim{}
	}
	return c
}

// change is a write that the server has accepted, whatever the engine was told.
type change struct {
	by               *actor
	creates, deletes bool
	// conditional is set if the request names a resourceVersion.
	conditional bool
	name        string
	uid         types.UID
	// item is empty for the inventory, and version is zero if the server has answered with a Status.
	item           string
	version        uint64
	claim          claim
	sent, answered time.Time
}

func newChange(t *testing.T, r request, a answer, sent time.Time) change {
	var written struct {
		Metadata metav1.ObjectMeta
		Details  metav1.StatusDetails
	}
	assert.NoError(t, json.Unmarshal(a.body, &written))
	c := change{
		creates: a.code == http.StatusCreated, deletes: r.Method == http.MethodDelete, sent: sent, answered: time.Now(),
		conditional: bytes.Contains(r.body, []byte(`"resourceVersion"`)),
		name:        written.Metadata.Name, uid: written.Metadata.UID, item: written.Metadata.Labels[idLabel], claim: claimIn(a.body),
	}
	if c.uid == "" {
		c.name, c.uid = written.Details.Name, written.Details.UID
	}
	c.version, _ = strconv.ParseUint(written.Metadata.ResourceVersion, 10, 64)
	return c
}

// journal has the changes of all of a run's actors.
type journal struct {
	mu      sync.Mutex
	changes []change
}

func (j *journal) add(c change) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changes = append(j.changes, c)
}

func (j *journal) all() []change {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.changes)
}
