/* main.c: the wheel's program. Its code is in libquern.so, so that the wheel has it only once. */
int quern_command(int argc, char **argv);

int main(int argc, char **argv)
{
    return quern_command(argc, argv);
}
