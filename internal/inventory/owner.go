package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// shortName stands for the application in the name of its inventory, in at most 180 characters. For
// "Database.example.com/orders" it is "orders.database-" and a digest of the whole. It is a stored format.
func (s Store) shortName() string {
	const longestName, longestKind = 140, 28
	groupKind, name, owned := strings.Cut(s.App, "/")
	if !owned {
		return s.App
	}
	kind, _, _ := strings.Cut(strings.ToLower(groupKind), ".")
	sum := sha256.Sum256([]byte(s.App))
	return strings.TrimRight(name[:min(len(name), longestName)], ".-") + "." + kind[:min(len(kind), longestKind)] + "-" + hex.EncodeToString(sum[:5])
}

// LacksOwner reports whether a write would add or correct the inventory's reference to the Controller.
func (s Store) LacksOwner(current Inventory) bool {
	if s.Controller == nil || !current.Exists() {
		return false
	}
	_, differs := s.Controller.Amend(current.stored, true)
	return differs
}
