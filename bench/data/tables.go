package data

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/mrctl/mrctl/bench/digest"
)

// SessionGap is the longest pause within a session, in seconds.
const SessionGap = 1800

const (
	keyWidth = 10
	keySpace = base * base * base * base * base * base * base * base * base * base
)

func records(g *generation) error {
	prefix, width := "", 99
	switch g.set.Kind {
	case LongKeys:
		prefix = "https://www.example.com/catalogue/departments/household/item"
	case LargeValues:
		width = keyWidth + 1 + 1<<20
	}
	return g.each(func(f *file) {
		var lines digest.Digest
		var line []byte
		var random [8]byte
		// In sorted input each file has its own range of keys, and each line its own step of that.
		share := keySpace / uint64(g.set.Files)
		step := share / uint64(f.size/int64(width)+1)
		for !f.full() {
			key := f.Uint64N(keySpace)
			if g.set.Kind == SortedRecords {
				key = uint64(f.index)*share + uint64(lines.Lines)*step + key%step
			}
			line = append(appendDigits(append(line[:0], prefix...), key, keyWidth), '\t')
			for len(line) < width {
				binary.LittleEndian.PutUint64(random[:], f.Uint64())
				line = hex.AppendEncode(line, random[:])
			}
			f.put(line[:width])
			lines.Add(line[:width])
		}
		g.answer(Lines, lines)
	})
}

const (
	usersPerGiB = 1_600_000
	// A log is made a week at a time, with a week's pause after each. No session
	// spans two, so that finding the answer takes the memory of one.
	filesPerWeek = 16
	week         = 7 * 24 * 3600
	firstSecond  = 1_700_000_000
)

// visit is a user's number above a second of the week, so that visits sort by user and then time.
type visit uint64

func (v visit) user() int { return int(v >> 32) }

func visits(g *generation) error {
	weekBytes := g.set.Bytes / int64(g.set.Files) * int64(min(filesPerWeek, g.set.Files))
	sessions := make([]int, 1+weekBytes*usersPerGiB>>30)
	for first := 0; first < g.set.Files; first += filesPerWeek {
		var byFile [filesPerWeek][]visit
		err := g.some("", first, min(first+filesPerWeek, g.set.Files), func(f *file) {
			byFile[f.index-first] = writeVisits(f, g.set.Kind, len(sessions))
		})
		if err != nil {
			return err
		}
		all := slices.Concat(byFile[:]...)
		slices.Sort(all)
		for i, v := range all {
			if i == 0 || v-all[i-1] > SessionGap {
				sessions[v.user()]++
			}
		}
	}
	var lines digest.Digest
	var line []byte
	for user, count := range sessions {
		if count > 0 {
			line = appendCount(appendName(line[:0], user), count)
			lines.Add(line)
		}
	}
	g.answer(Sessions, lines)
	return nil
}

func writeVisits(f *file, kind Kind, users int) []visit {
	sections := [...]string{"/item/", "/search/page/", "/cart/", "/static/images/"}
	statuses := [...]string{"200", "200", "200", "200", "200", "304", "404", "500"}
	separator := byte('\t')
	if kind == CSVVisits {
		separator = ','
		f.put([]byte("user,time,path,status,bytes"))
	}
	start := int64(firstSecond + f.index/filesPerWeek*2*week)
	made := make([]visit, 0, f.size/40)
	var line []byte
	for !f.full() {
		u := f.Float64()
		user, second := int(u*u*u*float64(users)), f.Int64N(week)
		if kind == HotVisits && f.IntN(10) > 0 {
			user = 0
		}
		made = append(made, visit(user)<<32|visit(second))
		line = append(appendName(line[:0], user), separator)
		line = append(strconv.AppendInt(line, start+second, 10), separator)
		line = append(line, sections[f.IntN(len(sections))]...)
		line = append(strconv.AppendInt(line, f.Int64N(100_000), 10), separator)
		line = append(append(line, statuses[f.IntN(len(statuses))]...), separator)
		line = strconv.AppendInt(line, f.Int64N(50_000), 10)
		f.put(line)
	}
	return made
}

// shop writes users to the first file, and orders to the others. One order in eleven has no user.
func shop(g *generation) error {
	appendUserName := func(dst []byte, user int) []byte { return fmt.Appendf(dst, "customer %d", user) }
	users := 0
	err := g.some("users", 0, 1, func(f *file) {
		f.put([]byte("id,name"))
		for ; users == 0 || !f.full(); users++ {
			f.put(appendUserName(append(appendName(nil, users), ','), users))
		}
	})
	if err != nil {
		return err
	}
	return g.some("orders", 1, g.set.Files, func(f *file) {
		f.put([]byte("user,amount"))
		var purchases digest.Digest
		var line []byte
		for !f.full() {
			user, amount := f.IntN(users+users/10), 1+f.IntN(100_000)
			line = strconv.AppendInt(append(appendName(line[:0], user), ','), int64(amount), 10)
			f.put(line)
			if user < users {
				line = appendCount(appendUserName(line[:0], user), amount)
				purchases.Add(line)
			}
		}
		g.answer(Purchases, purchases)
	})
}
