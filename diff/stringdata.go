package diff

import (
	"encoding/base64"
	"fmt"
)

// foldStringData moves a Secret's stringData into its data. Errors name keys, never values.
func foldStringData(obj map[string]any) (map[string]any, error) {
	data := draft{fields: asFields(obj["data"])}
	for _, field := range []string{"data", "stringData"} {
		entries, ok := obj[field].(map[string]any)
		if !ok && obj[field] != nil {
			return nil, fmt.Errorf("%s must be a map of keys to strings", field)
		}
		for _, key := range sortedNames(make([]string, 0, fewItems), entries) {
			plain, err := secretBytes(field, key, entries[key])
			if err != nil {
				return nil, err
			}
			data.set(key, base64.StdEncoding.EncodeToString(plain))
		}
	}
	out := draft{fields: obj}
	if obj["data"] != nil || obj["stringData"] != nil {
		out.set("data", orNoFields(data.fields))
	}
	out.remove("stringData")
	return out.fields, nil
}

func secretBytes(field, key string, value any) ([]byte, error) {
	text, ok := value.(string)
	if !ok && value != nil {
		return nil, fmt.Errorf("%s[%q] must be a string: put it in quotes", field, key)
	}
	if field == "stringData" {
		return []byte(text), nil
	}
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("data[%q] is not base64: encode it, or move it to stringData", key)
	}
	return plain, nil
}
