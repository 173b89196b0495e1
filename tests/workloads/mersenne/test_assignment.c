/* Work lines: each is taken as written, or refused with its reason. */
#include "support/support.h"
#include "workloads/mersenne/assignment.h"

static void test_accepted(void)
{
    static const char *const cases[][2] = {
        {"PRP=" AID ",1,2,124647911,-1,77,0", AID},
        {"PRPDC=" AID ",1,2,124647911,-1,77,0,3,1", AID},
        {"prp=0123456789abcdef0123456789abcdef,1,2,124647911,-1,77.5,0.0", AID},
        {"PRP=11111111111111111111111111111111,1,2,124647911,-1",
         "11111111111111111111111111111111"},
        {"B1=1000000,B2=30000000;PRP=" AID ",1,2,124647911,-1,77,0", AID},
        {"PRP=" AID ",124647911", AID},
        {"PRP=N/A,1,2,124647911,-1,77,0", ""},
        {"PRP=n/a,1,2,124647911,-1", ""},
        {"PRP=0,1,2,124647911,-1", ""},
        {"PRP = 1, 2, 124647911, -1,,", ""},
        {"PRP=1,2,124647911,-1,77,0,\"\"", ""},
        {"\"PRP=1,2,124647911,-1\"", ""},
        {"PRP=124647911 # for the weekend", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(QnAssignment) assignment;
        g_autoptr(GError) error = NULL;
        qn_assignment_parse(cases[i][0], &assignment, &error);
        g_assert_no_error(error);
        g_assert_cmpuint(assignment.p, ==, 124647911);
        g_assert_cmpstr(assignment.aid, ==, cases[i][1]);
    }
}

static void test_other_work(void)
{
    static const char *const cases[][2] = {
        {"PRP=" AID ",1,2,1362763,-1,99,0,3,5,\"46333943,282345414919\"",
         "PRP 1362763, type 5, 46333943/282345414919, 0"},
        {"PRP=1,2,1362763,-1,\"046333943\"", "PRP 1362763, type 5, 46333943, 0"},
        {"PRPDC=" AID ",1,2,124647911,-1,77,0,3,4", "PRP 124647911, type 4, -, 0"},
        {"PRP=1,2,124647911,-1,77,0,3,5", "PRP 124647911, type 1, -, 0"},
        {"Test=" AID ",57600769,74,1", "LL 57600769, type 0, -, 0"},
        {"Test=" AID ",57600769,74", "LL 57600769, type 0, -, 0"},
        {"DoubleCheck=70198703", "LL 70198703, type 0, -, 0"},
        {"Cert=" AID ",1,2,82997591,-1,162105", "Cert 82997591, type 0, -, 162105"},
        {"CERT=N/A,1,2,82997591,-1,162105", "Cert 82997591, type 0, -, 162105"},
    };
    static const char *const works[] = {
        [QN_WORK_PRP] = "PRP", [QN_WORK_LL] = "LL", [QN_WORK_CERT] = "Cert"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(QnAssignment) got;
        g_assert_true(qn_assignment_parse(cases[i][0], &got, NULL));
        g_autofree char *factors = got.factors ? g_strjoinv("/", got.factors) : g_strdup("-");
        g_autofree char *text =
            g_strdup_printf("%s %u, type %d, %s, %u", works[got.work], got.p, got.residue_type,
                            factors, (unsigned)got.iterations);
        g_assert_cmpstr(text, ==, cases[i][1]);
    }
}

/* B1, B2, its start, bits factored and tests saved; and what is left of the line after P-1. */
static void test_factoring(void)
{
    static const char *const cases[][3] = {
        {"PRP=" AID ",1,2,124647911,-1,77,1.3", "0 0 0 77 1.3",
         "PRP=" AID ",1,2,124647911,-1,77,0"},
        {"B1=1000000;PRP=1,2,11,-1,76,1,3,5,\"23\"", "1e+06 0 0 76 1",
         "B1=1000000;PRP=1,2,11,-1,76,0,3,5,\"23\""},
        {"\"Test=N/A,70198703,75,0\" # 1,2", "0 0 0 75 2", "\"Test=N/A,70198703,75,1\" # 1,2"},
        {"DoubleCheck=70198703,75,0", "0 0 0 75 0", "DoubleCheck=70198703,75,1"},
        {"B1=1000000,B2=30000000;PFactor=" AID ",1,2,105809299,-1,76,2", "1e+06 3e+07 0 76 2",
         NULL},
        {"b1=0; B2=1.5M; PFactor=94020917", "0 1.5e+06 0 0 0", NULL},
        {"Pminus1=1,2,86014009,-1,50000,1000000", "50000 1e+06 0 0 0", NULL},
        {"PMinus1=" AID ",1,2,1362763,-1,50000,7000000,70,60000,\"46333943\"",
         "50000 7e+06 60000 70 0", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(QnAssignment) got;
        g_assert_true(qn_assignment_parse(cases[i][0], &got, NULL) && got.work == QN_WORK_PM1);
        g_autofree char *text =
            g_strdup_printf("%g %g %g %g %g", (double)got.pm1.bounds.b1, (double)got.pm1.bounds.b2,
                            (double)got.pm1.b2_start, got.pm1.bits_factored, got.pm1.tests_saved);
        g_assert_cmpstr(text, ==, cases[i][1]);
        g_autofree char *rest = qn_assignment_settle_debt(cases[i][0]);
        g_assert_cmpstr(rest, ==, cases[i][2]);
    }
}

static void assert_refused(const char *const (*cases)[2], size_t count, QnErrorCode code)
{
    for (size_t i = 0; i < count; i++) {
        g_auto(QnAssignment) assignment;
        g_autoptr(GError) error = NULL;
        g_test_message("%s", cases[i][0]);
        g_assert_false(qn_assignment_parse(cases[i][0], &assignment, &error));
        assert_error_code(error, code);
        assert_contains(error->message, cases[i][1]);
    }
}

static void test_unsupported(void)
{
    static const char *const cases[][2] = {
        {"PRP=1,2,124647911,-1,77,1,5", "base"},
        {"PRP=1,2,1362763,-1,99,0,3,1,\"46333943\"", "type other than 5"},
        {"PRP=" AID ",1,2,124647911,-1,77,0,5,1", "base"},
        {"PRP=N/A,3,2,1257787,+1", "other than 2^P - 1"},
        {"Factor=" AID ",124647911,76,77", "trial factoring"},
    };
    assert_refused(cases, G_N_ELEMENTS(cases), QN_ERROR_UNSUPPORTED);
}

static void test_bad(void)
{
    static const char *const cases[][2] = {
        {"PRP=1,2,124647913,-1", "divisible by"},
        {"PRP=994009", "divisible by 997"},
        {"PRP=4", "divisible by 2"},
        {"PRP=1,2,4296225083,-1", "4296225083 is out of range"},
        {"PRP=1000000007", "out of range"},
        {"PRP=2", "out of range"},
        {"PRP=", "incomplete"},
        {"PRP=" AID, "incomplete"},
        {"PRP=1,2,124647911", "incomplete"},
        {"PRP=124,647,911", "incomplete"},
        {"PRP=0123456789ABCDEF0123456789ABCDE,1,2,124647911,-1", "assignment ID"},
        {"PRP=1,2,1.24647911E8,-1", "whole numbers"},
        {"PRP=1,2,124647911,-1,77,none", "tests saved"},
        {"PRP=1,2,1362763,-1,46333943", "bits factored"},
        {"PRP=1,2,1362763,-1,99,0,3,5,46333943", "double quotes"},
        {"PRP=1,2,1362763,-1,99,0,3,6", "none of 1 to 5"},
        {"PRP=1,2,1362763,-1,\"46333944\"", "46333944 does not divide"},
        {"PRP=1,2,1362763,-1,\"46333943,46333943\"", "with those before it"},
        {"PRP=1,2,1362763,-1,\"4.6E7\"", "not a whole number"},
        {"PRP=1,2,1362763,-1,\"0\"", "not a whole number"},
        {"PRP=1,2,11,-1,\"23\",0,0,3,1", "go last"},
        {"PRP=1,2,11,-1,70,0,\"23", "go last"},
        {"PRP=1,2,11,-1,\"23,89\"", "nothing is left"},
        {"Cert=" AID ",1,2,82997591,-1", "SQUARINGS"},
        {"Test=1,2,57600769,-1", "Test=[AID,]P"},
        {"DoubleCheck=70198703,75,yes", "P-1 done"},
        {"Cert=1,2,82997591,-1,0", "squarings"},
        {"Pminus1=1,2,86014009,-1,50000", "B1,B2"},
        {"B1=9;Pminus1=1,2,86014009,-1,50000,60000", "B1,B2"},
        {"Pminus1=1,2,86014009,-1,50000,60000,70,70000", "B2 start"},
        {"Pfactor=1,2,86014009,-1,76,2,3", "too many"},
        {"B1=lots;Pfactor=86014009", "not a bound"},
        {"Pminus1=1,2,86014009,-1,50000,5000000000", "B2: 5000000000 is out of range"},
        {"B3=5;Pfactor=86014009", "'B3' is no bound"},
    };
    assert_refused(cases, G_N_ELEMENTS(cases), QN_ERROR_INPUT);
}

static void test_other_lines(void)
{
    QnAssignment assignment;
    g_assert_true(qn_assignment_parse("PRPX=127", &assignment, NULL) && assignment.p == 0);
    g_assert_true(qn_assignment_parse("hello", &assignment, NULL) && assignment.p == 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/assignment/accepted", test_accepted);
    g_test_add_func("/assignment/other-work", test_other_work);
    g_test_add_func("/assignment/factoring", test_factoring);
    g_test_add_func("/assignment/unsupported", test_unsupported);
    g_test_add_func("/assignment/bad", test_bad);
    g_test_add_func("/assignment/other-lines", test_other_lines);
    return g_test_run();
}
