package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// perThread returns the words of one file of each of a process's threads.
func perThread(pid int, file string) (all [][]string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, file)) // The pattern is sound.
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			all = append(all, strings.Fields(string(data)))
		}
	}
	return all
}

// children finds them by their parent's id, since not every kernel lists them.
func children(pid int) (found []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status") // The pattern is sound.
	for _, path := range paths {
		if data, _ := os.ReadFile(path); bytes.Contains(data, fmt.Appendf(nil, "\nPPid:\t%d\n", pid)) {
			child, _ := strconv.Atoi(strings.Split(path, "/")[2])
			found = append(found, child)
		}
	}
	return found
}

// cpuTime is in user and kernel mode together.
func cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		for _, words := range perThread(pid, "schedstat") {
			nanoseconds, _ := strconv.ParseInt(words[0], 10, 64)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}

// resident is in MB.
func resident(pids ...int) (total float64) {
	for _, pid := range pids {
		var size, pages float64
		if data, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
			_, _ = fmt.Sscan(string(data), &size, &pages) // The kernel writes numbers.
		}
		total += pages * float64(os.Getpagesize()) / 1e6
	}
	return total
}
