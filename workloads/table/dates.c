#include "workloads/table/dates.h"

#include <ctype.h>
#include <time.h>

#include "support/numbers.h"

#define LONGEST_DATE 63
#define FIRST_YEAR 1000

/* Each with the day first, then with the month first. A longer format precedes its beginning. */
static const char *const date_formats[][2] = {
    {"%Y-%m-%d"},
    {"%Y/%m/%d"},
    {"%Y.%m.%d"},
    {"%d/%m/%Y", "%m/%d/%Y"},
    {"%d-%m-%Y", "%m-%d-%Y"},
    {"%d.%m.%Y"},
    {"%d %b %Y"},
    {"%d-%b-%Y"},
    {"%b %d, %Y"},
    {"%b %d %Y"},
    {"%Y-%m"},
    {"%Y/%m"},
    {"%m/%Y"},
    {"%b %Y"},
    {"%b-%Y"},
};
static const char *const time_formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};

/* time = ('T' | ' ') clock ('.' digits)? zone? Gives the seconds since midnight in UTC. */
static bool read_time(const char *text, double *seconds)
{
    struct tm time = {0};
    char *rest = NULL;
    for (size_t i = 0; strchr("T ", *text) && !rest && i < UMT_COUNT(time_formats); i++) {
        time = (struct tm){0};
        rest = strptime(text + 1, time_formats[i], &time);
    }
    if (!rest)
        return false;
    *seconds = 3600 * time.tm_hour + 60 * time.tm_min + time.tm_sec;
    if (rest[0] == '.' && isdigit((unsigned char)rest[1]))
        *seconds += strtod(rest, &rest);
    if (*rest && strcmp(rest, " UTC") != 0 && (!(rest = strptime(rest, "%z", &time)) || *rest))
        return false;
    *seconds -= (double)time.tm_gmtoff;
    return true;
}

static double new_year(int tm_year)
{
    return (double)timegm(&(struct tm){.tm_year = tm_year, .tm_mday = 1});
}

static bool read_as(const char *text, const char *format, double *year)
{
    struct tm date = {.tm_mday = 1};
    double seconds = 0;
    const char *rest = strptime(text, format, &date);
    if (!rest || date.tm_year + 1900 < FIRST_YEAR || (*rest && !read_time(rest, &seconds)))
        return false;
    int day = date.tm_mday, tm_year = date.tm_year;
    double start = new_year(tm_year), midnight = (double)timegm(&date);
    *year = tm_year + 1900 + (midnight + seconds - start) / (new_year(tm_year + 1) - start);
    return date.tm_mday == day; /* timegm moves 30 February on */
}

bool date_read(struct cell cell, bool month_first, double *year)
{
    char text[LONGEST_DATE + 1];
    if (cell.length > LONGEST_DATE)
        return false;
    *(char *)mempcpy(text, cell.chars, cell.length) = '\0';
    for (size_t i = 0; i < UMT_COUNT(date_formats); i++)
        if (read_as(text, date_formats[i][month_first && date_formats[i][1]], year))
            return true;
    return false;
}

bool is_date(struct cell cell)
{
    double year;
    return date_read(cell, false, &year) || date_read(cell, true, &year);
}
