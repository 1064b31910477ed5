//go:build ignore

// A lab file that lists its inputs' names and sizes, and misbehaves in each call as the variable ANTIC says.
package main

import (
	"hash/fnv"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"6.824/mr"
)

// chance is seeded by the attempt, so that a test takes the same course each time.
var chance = func() *rand.Rand {
	seed := fnv.New64a()
	seed.Write([]byte(os.Getenv("MRCTL_TASK") + os.Getenv("MRCTL_ATTEMPT")))
	return rand.New(rand.NewPCG(seed.Sum64(), 1))
}()

func misbehave(mapping bool) {
	switch os.Getenv("ANTIC") {
	case "dawdle":
		time.Sleep(300 * time.Millisecond)
	case "slow-maps":
		if mapping {
			time.Sleep(2*time.Second + time.Duration(chance.Int64N(int64(3*time.Second))))
		}
	case "crash":
		if fate := chance.IntN(3); fate == 0 {
			os.Exit(1)
		} else if fate == 1 {
			time.Sleep(time.Duration(chance.Int64N(int64(10 * time.Second))))
		}
	case "crash-once":
		if os.Getenv("MRCTL_ATTEMPT") == "1" {
			os.Exit(1)
		}
	case "hang":
		time.Sleep(time.Hour)
	}
}

func Map(filename, contents string) []mr.KeyValue {
	misbehave(true)
	return []mr.KeyValue{{"names", filename}, {"sizes", strconv.Itoa(len(contents))}, {filename, "seen"}}
}

func Reduce(_ string, values []string) string {
	misbehave(false)
	return strings.Join(values, " ")
}
