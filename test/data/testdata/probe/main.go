// Probe is a function whose param "do" chooses what it reports about its records.
package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/mrctl/mrctl/plugins/mr"
)

func probe(t *mr.Task[string], record []byte) error {
	switch do := t.Param("do"); do {
	case "records":
		t.Emit(strconv.AppendQuote(nil, string(record)), "")
	case "sources":
		t.Emit(fmt.Appendf(nil, "%s%q %q", t.Input(), t.Source(), record), "")
	case "open":
		content, err := os.ReadFile(string(record))
		t.Emit(fmt.Appendf(nil, "%q %q", t.Source(), content), "")
		return err
	case "cells":
		t.Emit(fmt.Appendf(nil, "%q %q", t.Field(t.Param("key")), t.Field(t.Param("value"))), "")
	case "fields":
		t.Emit(t.Field("key"), string(t.Field("value")))
	case "pairs":
		key, value := t.Pair()
		t.Emit(key, string(value))
	case "quote":
		key, value := t.Pair()
		t.Emit(fmt.Appendf(nil, "%q %q", key, value), "")
	case "unquote":
		var key, value string
		if _, err := fmt.Sscanf(string(record), "%q %q", &key, &value); err != nil {
			return err
		}
		t.Emit([]byte(key), value)
	default:
		return fmt.Errorf("the param do is %q", do)
	}
	return nil
}

func main() { mr.Serve(mr.Job[string]{Map: probe}) }
