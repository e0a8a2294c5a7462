// Answers template cases with Go's text/template and Sprig: one JSON case per input line, one answer per output line.
package main

import (
	"bufio"
	"encoding/json"
	"os"
	"runtime/debug"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

type templateCase struct {
	Template string
	Options  []string
	Data     map[string]any
}

// Gives some keys the Go types that they have in Argo CD's parameters, since templates can tell them apart.
func retype(data map[string]any) map[string]any {
	for key, value := range data {
		encoded, _ := json.Marshal(value)
		switch key {
		case "labels":
			data[key] = decode[map[string]string](encoded)
		case "segments":
			data[key] = decode[[]string](encoded)
		case "clusters":
			data[key] = decode[[]map[string]any](encoded)
		default:
			if inner, ok := value.(map[string]any); ok {
				retype(inner)
			}
		}
	}
	return data
}

func decode[T any](encoded []byte) (value T) {
	_ = json.Unmarshal(encoded, &value)
	return value
}

func render(asked templateCase) (string, error) {
	parsed, err := template.New("base").Funcs(sprig.TxtFuncMap()).Option(asked.Options...).Parse(asked.Template)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	err = parsed.Execute(&output, retype(asked.Data))
	return output.String(), err
}

func main() {
	debug.SetMaxStack(16 << 20) // a map that holds itself should crash at once
	input, output := json.NewDecoder(bufio.NewReader(os.Stdin)), json.NewEncoder(os.Stdout)
	for {
		var asked templateCase
		if input.Decode(&asked) != nil {
			return
		}
		if text, err := render(asked); err != nil {
			_ = output.Encode(map[string]string{"error": err.Error()})
		} else {
			_ = output.Encode(map[string]string{"output": text})
		}
	}
}
