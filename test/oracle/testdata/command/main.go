// Command is each of the oracle test's streaming commands, as its argument chooses.
package main

import (
	"bufio"
	"bytes"
	"os"

	"github.com/mrctl/mrctl/test/oracle/model"
)

func main() {
	settings, tab := model.Load(), []byte("\t")
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	write := func(fields ...[]byte) { out.Write(append(bytes.Join(fields, tab), '\n')) }
	var group []byte
	var sum model.Affine
	endGroup := func() {
		if group != nil {
			write(group, sum.Text())
		}
	}
	for in.Scan() {
		settings.Tick()
		key, value, _ := bytes.Cut(in.Bytes(), tab)
		switch os.Args[1] {
		case "pass":
			write(settings.Key(key), value)
		case "lift":
			write(settings.Key(key), model.Lift(value).Text())
		case "add-field":
			write(settings.Key(key), value[:1], value)
		case "drop-field":
			write(key, value[2:])
		case "fold":
			if group == nil || !bytes.Equal(key, group) {
				endGroup()
				group, sum = bytes.Clone(key), model.Affine{A: 1}
			}
			sum = sum.Then(model.Parse(value))
		}
	}
	endGroup()
	out.Flush()
	settings.End()
}
