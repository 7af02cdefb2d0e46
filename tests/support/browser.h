/*
 * Headless Chromium with one page and no network, driven over the DevTools protocol through a pipe.
 * Any error fails the test, and so does anything that the page logs, such as a refusal by its
 * Content-Security-Policy.
 */
#ifndef TESTS_SUPPORT_BROWSER_H
#define TESTS_SUPPORT_BROWSER_H

#include "tests/support/test.h"

struct browser;

/* Skips the test unless Chromium can run. Call it before any slow preparation. */
void test_needs_browser(void);

/* Returns once the file in the test's folder has loaded, in a light window 1280 px wide. */
struct browser *browser_open(const char *name);
void browser_close(struct browser *browser);

void browser_set_width(struct browser *browser, unsigned width_px);

/* `media` is "screen" or "print", and `scheme` is "light" or "dark". */
void browser_set_media(struct browser *browser, const char *media, const char *scheme);

/* Presses and releases "Tab" or "Enter", as real input. */
void browser_press(struct browser *browser, const char *key);

/*
 * The value of a JavaScript expression, as a string. It may use `all(selector)`, the matching
 * elements that are rendered, and `text(element)`, what that shows with single spaces.
 */
const char *browser_evaluate(struct browser *browser, const char *expression);

/* The text of each rendered element that matches, joined by "|". */
const char *browser_texts(struct browser *browser, const char *selector);

/* The names that a screen reader is given, one a line. */
const char *browser_accessible_names(struct browser *browser);

#endif
