package diff

import (
	"maps"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// itemMembers finds the entry for a list item in a managedFields set, such as k:{"name":"web"}.
type itemMembers struct {
	keyFields []string
	// byText has the entries by their keys, in the form that toJSON gives.
	byText map[string]fieldSet
	// byApplied has the entries by only those key fields that the manager set. It finds an item whose manifest leaves a
	// key field to its default.
	byApplied map[string]fieldSet
}

func newItemMembers(set fieldSet) (members itemMembers) {
	if len(set) == 0 {
		return members
	}
	members.byText = make(map[string]fieldSet, len(set))
	for member, inner := range set {
		prefix, text, _ := strings.Cut(member, ":")
		if keys, plain := plainKeys(make([]plainKey, 0, 2), text); plain && prefix == "k" {
			members.addPlain(text, keys, asFields(inner))
		} else if prefix == "k" || prefix == "v" {
			members.addDecoded(prefix, text, asFields(inner))
		}
	}
	return members
}

func (m *itemMembers) addDecoded(prefix, text string, member fieldSet) {
	var key any
	if utiljson.Unmarshal([]byte(text), &key) != nil {
		return
	}
	keys := asFields(key)
	if prefix == "k" && len(keys) > len(m.keyFields) {
		m.keyFields = sortedNames(nil, keys)
	}
	m.byText[string(toJSON(key))] = member
	if len(keys) > 1 {
		maps.DeleteFunc(keys, func(name string, _ any) bool { return member["f:"+name] == nil })
		m.addApplied(string(toJSON(keys)), member)
	}
}

// addPlain does what addDecoded does, faster, for keys that need no decoding.
func (m *itemMembers) addPlain(text string, keys []plainKey, member fieldSet) {
	if len(keys) > len(m.keyFields) {
		m.keyFields = make([]string, len(keys))
		for i, key := range keys {
			m.keyFields[i] = key.name
		}
	}
	m.byText[text] = member
	if len(keys) > 1 {
		applied := make([]string, 0, 2)
		for _, key := range keys {
			if member["f:"+key.name] != nil {
				applied = append(applied, key.text)
			}
		}
		m.addApplied("{"+strings.Join(applied, ",")+"}", member)
	}
}

func (m *itemMembers) addApplied(text string, member fieldSet) {
	if m.byApplied == nil {
		m.byApplied = map[string]fieldSet{}
	}
	m.byApplied[text] = member
}

// plainKey is a key field's name, and its text in the form "name":value.
type plainKey struct{ name, text string }

// plainKeys appends the fields of a JSON object to keys, without decoding it. It reports false unless the text is
// already as toJSON would write it, as nearly all keys in managedFields are: the names are sorted, and the values are
// short whole numbers or strings without an escape or a comma.
func plainKeys(keys []plainKey, text string) ([]plainKey, bool) {
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return nil, false
	}
	for rest, more := text[1:len(text)-1], true; more; {
		var pair string
		pair, rest, more = strings.Cut(rest, ",")
		quoted, value, _ := strings.Cut(pair, ":")
		if !isPlainString(quoted) || !isPlainString(value) && !isPlainNumber(value) {
			return nil, false
		}
		name := quoted[1 : len(quoted)-1]
		if len(keys) > 0 && name <= keys[len(keys)-1].name {
			return nil, false
		}
		keys = append(keys, plainKey{name, pair})
	}
	return keys, true
}

func isPlainString(text string) bool {
	return len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' && isPlainText(text[1:len(text)-1])
}

func isPlainNumber(text string) bool {
	const mostDigits = 18 // any number of this length fits in an int64
	return text != "" && len(text) <= mostDigits && text[0] != '0' && strings.Trim(text, "0123456789") == ""
}

// hold reports whether the set has the item itself, and not merely fields in it.
func (m itemMembers) hold(item any) bool {
	member, found := m.find(item)
	return found && (len(member) == 0 || member["."] != nil)
}

func (m itemMembers) find(item any) (fieldSet, bool) {
	if len(m.byText) == 0 {
		return nil, false
	}
	text := m.appendKey(make([]byte, 0, 64), item)
	member, ok := m.byText[string(text)]
	if !ok {
		member, ok = m.byApplied[string(text)]
	}
	return member, ok
}

func (m itemMembers) appendKey(out []byte, item any) []byte {
	if m.keyFields == nil {
		return append(out, toJSON(item)...)
	}
	out, written := append(out, '{'), 0
	for _, name := range m.keyFields {
		value := asFields(item)[name]
		if value == nil && name == "protocol" {
			value = "TCP"
		}
		if value != nil {
			out, written = appendJSON(appendName(out, written, name), value), written+1
		}
	}
	return append(out, '}')
}
