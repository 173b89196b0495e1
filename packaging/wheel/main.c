/* main.c: the wheel's program. Its code is in the wheel's libquern.so, so that none is there twice. */
int quern_command(int argc, char **argv);

int main(int argc, char **argv)
{
    return quern_command(argc, argv);
}
